"""Ops on more axes than their kernels take, with too many free sizes for constant shapes."""

import numpy as np
from harness.export_runs import check_runs
from harness.exports import OnnxGraph, each_target
from harness.graphs import floats
from harness.onnx_networks import ints


@each_target
def test_seven_axes(target):
    graph = OnnxGraph()
    x = graph.input(floats(2, 3, 1, 2, 4, 3, 3), ["a", "b", "c", 2, 4, 3, 3])
    pads = ints(0, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 1, 0, 2)
    outputs = [
        graph.add("Softmax", x),
        graph.add("MatMul", x, x),
        graph.add("MatMul", x, floats(3, 5)),
        graph.add("MatMul", floats(2, 2, 1, 5, 3), graph.add("ReduceSum", x, ints(2, 4))),
        graph.add("ReduceMean", x, ints(1, -2), keepdims=0),
        graph.add("Concat", x, graph.add("Neg", x), axis=-3),
        graph.add("Pad", x, pads, np.float32(7)),
        graph.add("Pad", x, pads, mode="reflect"),
    ]
    check_runs(graph, outputs, target, [floats(1, 2, 3, 2, 4, 3, 3)])
