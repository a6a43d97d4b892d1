"""Recurrent layers, loops and branches, with free sizes."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, export
from harness.graphs import floats
from onnx import TensorProto, helper

pytestmark = pytest.mark.parametrize("target", ["saved-model", "graphdef"])
SCALARS = {"i": TensorProto.INT64, "on": TensorProto.BOOL, "still": TensorProto.BOOL}


def region(nodes, inputs, outputs):
    def declared(name):
        shape = [] if name in SCALARS else None
        return helper.make_tensor_value_info(name, SCALARS.get(name, TensorProto.FLOAT), shape)

    return helper.make_graph(nodes, "region", [*map(declared, inputs)], [*map(declared, outputs)])


@pytest.mark.parametrize(("op", "gates"), [("LSTM", 4), ("GRU", 3), ("RNN", 1)])
def test_recurrent_layers_with_lengths_in_both_directions(target, op, gates):
    graph = OnnxGraph()
    x = graph.input(floats(5, 3, 2), ["time", "batch", 2])
    lengths = graph.input(np.array([5, 2, 1], np.int32), ["batch"])
    weights = floats(2, 4 * gates, 2), floats(2, 4 * gates, 4) / 2, floats(2, 8 * gates)
    options = {"hidden_size": 4, "direction": "bidirectional"}
    options |= {"linear_before_reset": 1} if op == "GRU" else {}
    graph.check(graph.add(op, x, *weights, lengths, outputs=2, **options), target)


def branch_in_a_loop(turns):
    graph, node = OnnxGraph(), helper.make_node
    x, step = graph.input(floats(3), ["n"]), graph.input(floats(1))
    then_branch = region([node("Add", ["sum", step], ["more"])], [], ["more"])
    else_branch = region([node("Mul", ["sum", x], ["less"])], [], ["less"])
    nodes = [
        node("Less", ["i", graph.value(np.int64(2))], ["early"]),
        node("If", ["early"], ["next"], then_branch=then_branch, else_branch=else_branch),
        node("Neg", ["next"], ["row"]),
        node("Identity", ["on"], ["still"]),
    ]
    body = region(nodes, ["i", "on", "sum"], ["still", "next", "row"])
    limit = graph.input(np.array(turns))
    return graph, graph.add("Loop", limit, np.True_, x, body=body, outputs=2)


@pytest.mark.parametrize("turns", [1, 4])
def test_a_branch_in_a_loop_reads_outer_values(target, turns):
    graph, results = branch_in_a_loop(turns)
    graph.check(results, target)


def test_a_loop_without_turns_stacks_nothing(target):
    graph, (last, rows) = branch_in_a_loop(0)
    results = export(graph.save([last, rows]), target)(graph.feeds)
    assert (results[last].tolist(), results[rows].shape) == (floats(3).tolist(), (0, 3))


def test_a_loop_that_ends_early(target):
    graph, node = OnnxGraph(), helper.make_node
    nodes = [
        node("Less", ["i", graph.value(np.int64(2))], ["still"]),
        node("Sin", ["sum"], ["next"]),
        node("Neg", ["sum"], ["row"]),
    ]
    body = region(nodes, ["i", "on", "sum"], ["still", "next", "row"])
    x = graph.input(floats(3), ["n"])
    graph.check(graph.add("Loop", np.int64(9), np.True_, x, body=body, outputs=2), target)
