"""What op_list does for TensorFlow's ops, for Keras's layers and functions."""

import functools
from types import SimpleNamespace

from harness import op_list
from harness.converter import ROOT, convert, inspect
from harness.keras_cases import predict

TABLE = ROOT / "src/api/lowest_keras_opsets.txt"
PAGE = ROOT / "docs/keras-ops.md"
INTRODUCTION = """\
# Supported Keras layers

`tf2onnx-cpp ops --from keras` prints this list of {count} layers and functions, and
`tools/list_ops` writes this page. Tests compare each with Keras at its lowest opset, at 15 and at
{newest}. A name that starts with `ops.` is a node of `keras.ops`, and one that starts with `tf.` is
a TensorFlow function in a model of Keras 2. Every activation converts.

The lowest opset is that of the least demanding test: masks, free sizes or other settings may need a
higher one, which `inspect` names for a given model.

## Converted

| Layer | Lowest opset | Limits |
| --- | --- | --- |
"""


def listed_ops(part="ops"):
    return op_list.listed_ops("--from", "keras", part=part)


def ops_by_output(path):
    """For each output of the model, the ops that it needs."""
    found = inspect(path, "--nodes", "*")
    nodes = {node["name"]: node for node in found["nodes"]}

    def sources(name):
        return [tensor.rpartition(":")[0] for tensor in nodes[name]["inputs"]]

    def ops_above(output):
        """An output is named after its layer, which may be a model, and then perhaps numbered."""
        for layer in (output, output.rpartition("_")[0]):
            if makers := [name for name in nodes if f"{name}/".startswith(f"{layer}/")]:
                return {nodes[name]["op"] for name in op_list.reachable(makers, sources)}
        raise AssertionError(f"no node makes {output}")

    return {port["name"]: ops_above(port["name"]) for port in found["outputs"]}


def lower_by_case(case, opsets):
    """Lowers the entries of `opsets` to what the outputs of this case achieve, each on its own."""
    model = case.model()
    path = case.save(model)
    expected = functools.cache(lambda: predict(model, case.arrays))
    # The loader leaves no node for it.
    inlined = {"Pipeline"} & {type(layer).__name__ for layer in model.layers}
    for index, (output, ops) in enumerate(ops_by_output(path).items()):
        ops = (ops | inlined) & set(opsets)
        if all(opsets[op] == op_list.LOWEST_OPSET for op in ops):
            continue
        flags = ["--outputs", output]
        opset = op_list.lowest_opset(SimpleNamespace(flags=flags), path)
        if gains := [op for op in ops if opsets[op] is None or opsets[op] > opset]:
            part = convert(path, *flags, "--opset", opset)
            arrays = [case.arrays[int(name[1:])] for name in part.inputs]
            case.compare(part(*arrays), [expected()[index]])
            opsets.update(dict.fromkeys(gains, opset))


def measure(ops):
    """The lowest opset of each of `ops` that has a case. Writes to the current folder."""
    opsets = dict.fromkeys(ops)
    for case in op_list.all_cases("keras"):
        lower_by_case(case, opsets)
    return {op: opset for op, opset in opsets.items() if opset is not None}


def page_text(ops):
    return op_list.page_text(ops, INTRODUCTION) + op_list.refusals_text(listed_ops("refused"))


def main():
    op_list.write_list(listed_ops(), measure, TABLE, PAGE, page_text)
