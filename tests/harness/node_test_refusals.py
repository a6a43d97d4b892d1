"""Which of onnx's node tests `export` may refuse, and in which words. All others must pass."""

import re

from onnx import TensorProto

from harness.converter import nodes_of

LACKING_OPS = {
    "CausalConvWithState", "DequantizePacked", "GroupedMatMul", "ImageDecoder", "LinearAttention",
    "LogCumSumExp", "Pack", "RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit",
    "TfIdfVectorizer", "Unpack",
}  # fmt: skip
LACKING_IN_TFLITE = {"Det"}
TFLITE_LACKS_TYPES = {
    "float64": "DOUBLE",
    "bfloat16": "BFLOAT16",
    "uint64": "UINT64",
    "string": "STRING",
}

# The names of tests, and what their refusal says.
LIMITS = {
    r"batchnorm_.*_training_mode": "training mode",
    r"if_opt": "depends on the branch",
    r"not_\dd": "its opset is 1,",
    r"scan_sum": "opset 8's form",
    r"split_to_sequence_1": "length of a part must be constant",
}
LIMITS_IN_TFLITE = {
    r"pow_types_int\d+_(int64|float32)": "TFLite has no (Pow of int64|float64)",
    r"scatter.*_mean_integer": "TFLite has no UnsortedSegmentSum of int64",
}
NAMES_A_TYPE = ("to", "dtype", "output_dtype", "softmax_precision")


def types_in(graph):
    codes = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
    for node in nodes_of(graph):
        for attribute in node.attribute:
            codes.add(attribute.i if attribute.name in NAMES_A_TYPE else attribute.t.data_type)
    return set(map(TensorProto.DataType.Name, codes))


def is_lacking_op(target, op, reason):
    if inner := re.match(r"its (\w+) \S+: ", reason):
        return inner[1] in LACKING_OPS
    if target == "tflite" and "TFLite" in reason and op in LACKING_IN_TFLITE:
        return True
    return op in LACKING_OPS or ("." in op and reason.startswith("only ONNX's own domain"))


def is_lacking_type(graph, target, reason):
    if reason == "only tensors are supported, not containers":
        return not all(value.type.HasField("tensor_type") for value in graph.input)
    if reason.startswith("an output can't be a list"):
        return not all(value.type.HasField("tensor_type") for value in graph.output)
    if named := re.fullmatch(r"(FLOAT[468]E\w+|U?INT[24]) tensors are not supported", reason):
        return named[1] in types_in(graph)
    named = re.match(r"TFLite (?:has no \w+ of|has no|can't hold) (\w+)", reason)
    return target == "tflite" and named and TFLITE_LACKS_TYPES.get(named[1]) in types_in(graph)


def cause_of(test, target, op, reason):
    """Gives "op", "type" or "limit"; None for a refusal that nothing here allows."""
    if is_lacking_op(target, op, reason):
        return "op"
    if is_lacking_type(test.model.graph, target, reason):
        return "type"
    limits = LIMITS | (LIMITS_IN_TFLITE if target == "tflite" else {})
    for names, words in limits.items():
        if re.fullmatch(f"test_({names})", test.name) and re.search(words, reason):
            return "limit"
    return None
