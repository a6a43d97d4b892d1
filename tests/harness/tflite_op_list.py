"""What op_list does for TensorFlow's ops, for TFLite's operators."""

from harness import op_list
from harness.converter import ROOT
from harness.tflite_cases import PATH

TABLE = ROOT / "src/api/lowest_tflite_opsets.txt"
PAGE = ROOT / "docs/tflite-ops.md"
INTRODUCTION = """\
# Supported TFLite operators

`tf2onnx-cpp ops --from tflite` prints this list of {count} operators, and `tools/list_ops` writes
this page. Tests compare each with LiteRT at its lowest opset, at 15 and at {newest}: in float, and
in int8 where LiteRT has such a kernel. MediaPipe's are compared with NumPy, as LiteRT lacks them.

Names in capitals are builtin, and the others are custom operators. An operator named `Flex` and a
TensorFlow op converts [as that op does](ops.md). Any other custom operator is refused by name, or
passed on with `--custom-ops`.

The lowest opset is that of the operator's least demanding test: quantized tensors, free sizes or
run-time arguments may need a higher one, which `inspect` names for a given model.

## Converted

| Operator | Lowest opset | Limits |
| --- | --- | --- |
"""


def listed_ops(part="ops"):
    return op_list.listed_ops("--from", "tflite", part=part)


def measure(ops):
    """The lowest opset of each of `ops` that has a case. Writes to the current folder."""
    opsets = {}
    for case in op_list.all_cases("tflite"):
        # An operator on constants is folded, which proves little.
        used = set(case.model().codes) & set(ops) if case.inputs else ()
        if case.kind != "float" or all(opsets.get(op) == op_list.LOWEST_OPSET for op in used):
            continue
        case.model(case.expected()[0]).save(PATH)
        opset = op_list.lowest_opset(case, PATH)
        opsets |= {op: min(opset, opsets.get(op, opset)) for op in used}
    return opsets


def page_text(ops):
    return op_list.page_text(ops, INTRODUCTION) + op_list.refusals_text(listed_ops("refused"))


def main():
    op_list.write_list(listed_ops(), measure, TABLE, PAGE, page_text)
