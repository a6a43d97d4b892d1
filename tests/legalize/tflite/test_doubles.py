"""float64 inside a graph is computed in float32 only where that gives the same bits."""

import numpy as np
import pytest
from harness.converter import Model, assert_identical
from harness.exports import OnnxGraph, export, export_refusal
from harness.graphs import floats
from onnx import TensorProto


def widened(graph, array):
    return graph.add("Cast", graph.input(array), to=TensorProto.DOUBLE)


def test_moves_comparisons_and_one_rounding():
    graph = OnnxGraph()
    add = graph.add
    x, y = widened(graph, floats(3, 50)), widened(graph, np.arange(50, dtype=np.int16))
    moved = add("Transpose", add("Max", add("Abs", x), np.float64(0.25)))
    results = [add("Sqrt", moved), add("Mul", x, y), add("Add", add("Floor", x), x)]
    outputs = [add("Cast", each, to=TensorProto.FLOAT) for each in results]
    outputs += [add("Less", x, y), add("Cast", add("Ceil", x), to=TensorProto.INT64)]
    path = graph.save(outputs)
    got = export(path, "tflite")(graph.feeds)
    expected = Model(path).session.run(None, graph.feeds)
    np.testing.assert_allclose(got[outputs[0]], expected[0], rtol=3e-7)
    assert_identical([got[name] for name in outputs[1:]], expected[1:])


@pytest.mark.parametrize("miss", ["two roundings", "an inexact constant", "wide integers"])
def test_what_would_differ_is_refused(miss):
    graph = OnnxGraph()
    x = widened(graph, np.arange(3) if miss == "wide integers" else floats(3))
    y = graph.add("Mul", x, np.float64(0.1 if miss == "an inexact constant" else 3))
    y = graph.add("Sub", y, x) if miss == "two roundings" else y
    path = graph.save(graph.add("Cast", y, to=TensorProto.FLOAT))
    assert "float64" in export_refusal(4, path)
