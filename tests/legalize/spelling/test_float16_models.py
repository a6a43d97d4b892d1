"""float16 models keep their weights narrow, and compute in float32."""

from pathlib import Path

import numpy as np
import pytest
from harness.converter import Model
from harness.exports import OnnxGraph, each_target, export
from harness.graphs import floats
from harness.onnx_networks import ints
from onnx import TensorProto, helper

HALF, SINGLE = TensorProto.FLOAT16, TensorProto.FLOAT


def halves(*shape, scale=1.0):
    return (floats(*shape, seed=len(shape)) * scale).astype(np.float16)


def check_within_one_step(graph, output, target, *flags):
    path = graph.save(output)
    model = export(path, target, *flags)
    (expected,) = Model(path).session.run(None, graph.feeds)
    result = model(graph.feeds)[output]
    np.testing.assert_allclose(result, expected, atol=np.abs(expected).max() / 1024, strict=True)
    return model


@each_target
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
@pytest.mark.parametrize("has_half_ports", [False, True])
def test_layers(target, flags, has_half_ports):
    graph = OnnxGraph()
    add = graph.add
    image = halves(1, 32, 4, 4)
    x = (
        graph.input(image)
        if has_half_ports
        else add("Cast", graph.input(image.astype("f")), to=HALF)
    )
    x = add("Relu", add("Conv", x, halves(64, 32, 3, 3, scale=1 / 16), halves(64)))
    x = add("Gemm", add("Flatten", x), halves(64, 256, scale=1 / 16), halves(64), transB=1)
    x = add("MatMul", add("LayerNormalization", x, halves(64)), halves(64, 256, scale=1 / 8))
    y = x if has_half_ports else add("Cast", x, to=SINGLE)
    model = check_within_one_step(graph, y, target, *flags)
    if target == "tflite":
        assert model.ops["CAST"] == 2 * has_half_ports
        assert (model.ops["DEQUANTIZE"], model.ops["FULLY_CONNECTED"]) == (3, 2)
        assert Path("exported.tflite").stat().st_size < 1.1 * Path("model.onnx").stat().st_size


@each_target
def test_a_cast_rounds_where_onnx_runtime_does(target):
    graph = OnnxGraph(opset=20)
    add = graph.add
    x = graph.input(np.float32([[1.0001, 1e6, -1000.1, 1e-9]]))
    results = [add("Cast", add("Cast", x, to=HALF), to=SINGLE)]
    results.append(add("Cast", add("Transpose", add("Cast", add("Neg", x), to=HALF)), to=SINGLE))
    results.append(add("IsInf", add("Cast", add("Abs", x), to=HALF)))
    results.append(add("Cast", add("Relu", add("Cast", add("Add", x, x), to=HALF)), to=SINGLE))
    shared = add("Cast", add("Max", x, np.float32(1)), to=HALF)
    results += [add("Cast", shared, to=SINGLE), add("Sign", shared)]
    path = graph.save(results)
    exported = export(path, target)(graph.feeds)
    for name, expected in zip(results, Model(path).session.run(None, graph.feeds)):
        np.testing.assert_array_equal(exported[name], expected, strict=True)


@each_target
def test_a_branch(target):
    graph = OnnxGraph()
    x = graph.add("Relu", graph.add("Cast", graph.input(floats(2, 3)), to=HALF))

    def branch(op):
        result = helper.make_tensor_value_info(op, HALF, [2, 3])
        return helper.make_graph([helper.make_node(op, [x, x], [op])], op, [], [result])

    y = graph.add(
        "If", graph.input(np.array(True)), then_branch=branch("Add"), else_branch=branch("Mul")
    )
    y = graph.add("Cast", graph.add("Reshape", y, ints(6)), to=SINGLE)
    assert check_within_one_step(graph, y, target).ops["CAST"] == 0
