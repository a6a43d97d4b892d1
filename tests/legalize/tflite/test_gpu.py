"""What we say of the GPU delegate, held against TensorFlow Lite's analyzer.

The analyzer of the tests' TensorFlow checks nothing. So the tables record what an older one
says, and `tools/check_gpu` asks that one again.
"""

import collections
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from harness.converter import run
from harness.exports import OnnxGraph, export, read_report
from harness.graphs import floats
from harness.onnx_networks import encoder, ints, resnet18

ZERO = np.float32(0)
SHAPE = (1, 4, 6, 6)

# The folder of an analyzer that works. tools/check_gpu sets it.
ANALYZER = os.environ.get("TF2ONNX_CPP_ANALYZER")
ANALYZE = """
from _pywrap_analyzer_wrapper import ModelAnalyzer
print(ModelAnalyzer("exported.tflite", True, True))
"""


def assert_analyzer_agrees(op=None, refuses_it=False):
    """It refuses nothing that we promise the GPU."""
    if ANALYZER is None:
        return
    command = [sys.executable, "-c", ANALYZE]
    lines = subprocess.check_output(command, env={"PYTHONPATH": ANALYZER}, text=True).splitlines()
    ops = [re.match(r"\s+Op#\d+ (\w+)", line) for line in lines]
    assert sum(each is not None for each in ops) == read_report()["gpu"]["op_count"]
    refused = collections.Counter(
        each[1] for each, after in zip(ops, lines[1:]) if each and "COMPATIBILITY WARNING" in after
    )
    assert refused <= refused_by_us()
    assert (op in refused) == refuses_it


def refused_by_us():
    counts = collections.Counter()
    for each in read_report()["gpu"]["cpu_ops"]:
        counts[each["op"]] += each["count"]
    return counts


def matrix(g, x):
    return g.add("Reshape", x, ints(12, 12))


def positive(g, x):
    return g.add("Greater", x, ZERO)


def unary(op, *inputs, **attributes):
    return lambda g, x: g.add(op, x, *inputs, **attributes)


ON_GPU = {
    **{op: unary(op) for op in ("Abs", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSwish", "Neg")},
    **{op: unary(op) for op in ("Identity", "LeakyRelu", "Sigmoid", "Sin", "Softmax", "Softplus")},
    "conv": unary("Conv", floats(4, 2, 3, 3), group=2),
    "depthwise": unary("Conv", floats(4, 1, 3, 3), group=4, dilations=[2, 2]),
    "transposed_conv": unary("ConvTranspose", floats(4, 2, 3, 3), strides=[2, 2], pads=[1] * 4),
    "pool": unary("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    "average": unary("AveragePool", kernel_shape=[2, 2]),
    "resize": unary("Resize", None, np.float32([1, 1, 2, 2]), mode="linear"),
    "prelu": unary("PRelu", floats(4, 1, 1)),
    "reduce": unary("ReduceSum", ints(2)),
    "cumsum": unary("CumSum", np.int64(3)),
    "reflect": unary("Pad", ints(0, 0, 1, 1, 0, 0, 1, 1), mode="reflect"),
    "edge": unary("Pad", ints(0, 0, 1, 1, 0, 0, 1, 1), mode="edge"),
    "gather": unary("Gather", ints(3, 0, 0, 1).reshape(2, 2)[0], axis=2),
    "gather_by_matrix": lambda g, x: g.add("Gather", matrix(g, x), ints(3, 0, 0, 1).reshape(2, 2)),
    "slice_of_matrix": lambda g, x: g.add("Slice", matrix(g, x), ints(-5, 1), ints(-1, 9)),
    "pad_of_matrix": lambda g, x: g.add("Pad", matrix(g, x), ints(1, 0, 0, 2), ZERO + 1),
    "flip": unary("Slice", ints(-1, 4), ints(-99, 0), ints(1, 3), ints(-1, -2)),
    "zero_state": lambda g, x: g.add("Add", x, g.add("Gemm", floats(6, 2) * 0, floats(2, 6))),
    "split": lambda g, x: g.add("Sub", *g.add("Split", x, ints(3, 3), axis=3, outputs=2)),
    "expand": unary("Expand", ints(2, 1, 1, 1)),
    "broadcast": lambda g, x: g.add("Mul", x, g.input(floats(6, 6))),
    "product": lambda g, x: g.add("MatMul", x, x),
    "dense": unary("MatMul", floats(6, 3)),
    "select": lambda g, x: g.add("Where", g.add("Not", positive(g, x)), x, ZERO),
    "mask": lambda g, x: g.add("Mul", x, g.add("Cast", positive(g, x), to=1)),
}

# The op that stays, and whether the analyzer knows that.
ON_CPU = {
    "argmax": (unary("ArgMax"), "ARG_MAX", True),
    "multiplier": (unary("Conv", floats(8, 1, 3, 3), group=4), "DEPTHWISE_CONV_2D", True),
    "lookup": (lambda g, _: g.add("Gather", floats(5, 3), g.input(ints(1, 4))), "GATHER", True),
    "cast": (unary("Cast", to=7), "CAST", True),
    "choice": (lambda g, x: g.add("Where", positive(g, x), x, floats(6)), "SELECT_V2", True),
    "five_axes": (lambda g, _: g.add("Neg", g.input(floats(2, 2, 2, 2, 2))), "RESHAPE", False),
    "integers": (lambda g, _: g.add("Neg", g.input(ints(1, 4))), "NEG", False),
    "backwards": (
        unary("Slice", ints(1, 4), ints(3, 0), ints(2, 3), ints(1, -1)),
        "STRIDED_SLICE",
        False,
    ),
    "outer": (lambda g, _: g.add("Mul", g.input(floats(3, 1)), floats(1, 4)), "MUL", True),
    "scalar": (lambda g, _: g.add("Squeeze", g.input(floats(1, 1))), "RESHAPE", True),
    "left_weights": (lambda g, x: g.add("MatMul", floats(3, 6), x), "BATCH_MATMUL", False),
}


@pytest.mark.parametrize("name", ON_GPU)
def test_on_the_gpu(name):
    graph = OnnxGraph(opset=20)
    graph.check(ON_GPU[name](graph, graph.input(floats(*SHAPE))), "tflite")
    assert read_report()["gpu"]["cpu_ops"] == []
    assert_analyzer_agrees()


@pytest.mark.parametrize("name", ON_CPU)
def test_on_the_cpu(name):
    build, op, is_analyzed = ON_CPU[name]
    graph = OnnxGraph(opset=20)
    graph.check(build(graph, graph.input(floats(*SHAPE))), "tflite")
    assert op in refused_by_us()
    assert_analyzer_agrees(op, is_analyzed)


@pytest.mark.parametrize("flags", [[], ["--fp16"]])
def test_a_resnet_with_a_free_batch(flags):
    export(resnet18(width=32).save("logits"), "tflite", *flags)
    assert not refused_by_us()
    assert_analyzer_agrees()


def test_fixed_sizes_are_advised_for_an_encoder():
    path = encoder().save("hidden")
    export(path, "tflite")
    free = read_report()["gpu"]
    assert free["advice"] == "fewer stay if --inputs fixes the sizes of ids, mask"
    assert_analyzer_agrees()
    export(path, "tflite", "--inputs", "ids[2,5],mask[2,5]")
    fixed = read_report()["gpu"]
    assert fixed["advice"] is None
    assert fixed["op_count"] - fixed["gpu_op_count"] < free["op_count"] - free["gpu_op_count"]


def test_inspect_and_the_summary_name_the_nodes():
    graph = OnnxGraph()
    x = graph.input(floats(2, 3, 4), ["batch", 3, 4])
    ones = graph.add("Expand", floats(1, 1, 4), graph.add("Shape", x, name="size"), name="spread")
    path = graph.save(graph.add("Concat", x, ones, axis=1))
    fit = json.loads(run("inspect", path, "--json").stdout)["gpu"]
    reason = "it works with a free size"
    assert {"op": "BROADCAST_TO", "count": 1, "nodes": ["spread"], "reason": reason} in fit[
        "cpu_ops"
    ]
    assert fit["advice"] == "none stay with --batch 1"
    for result in (run("inspect", path), run("export", path, "--to", "tflite")):
        assert f"1 BROADCAST_TO from spread: {reason}\n" in result.stdout + result.stderr
    export(path, "tflite")
    assert read_report()["gpu"] == fit
    export(path, "tflite", "--batch", "1")
    assert read_report()["gpu"]["cpu_ops"] == []
    export(path, "saved-model")
    assert read_report()["gpu"] is None


def test_no_advice_where_the_data_decides_a_size():
    graph = OnnxGraph()
    places = graph.add("NonZero", graph.input(floats(2, 3), ["batch", 3]))
    export(graph.save(graph.add("Shape", places)), "tflite")
    assert "WHERE" in refused_by_us()
    assert read_report()["gpu"]["advice"] is None


def test_a_quiet_export_still_reports_on_the_gpu():
    graph = OnnxGraph()
    graph.check(graph.add("Relu", graph.input(floats(2, 3))), "tflite", "--quiet")
    assert read_report()["gpu"]["gpu_op_count"] == 1
