"""Scatters whose indices are known while exporting."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, assert_like_onnx_runtime, each_target
from harness.graphs import floats
from harness.onnx_networks import ints


def grid(*axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).astype(np.int64)


def scatters(model):
    return [op for op in model.ops if "SEGMENT" in op.upper()]


@each_target
def test_assignments(target):
    graph = OnnxGraph()
    x = graph.input(floats(3, 4, 5))
    all_indices = [
        grid(range(3), [1, 2]),
        grid([-1], range(4), [0, 1]),
        grid(range(3), range(4), [4, 2, 0]),
        grid([0, 1], [0, 3]).reshape(4, 2),
        # These two are no slice.
        ints(0, 1, 2, 3).reshape(2, 2),
        grid([0, 1], [0, 1]).reshape(4, 2)[[0, 2, 1, 3]],
    ]
    outputs = []
    for i, indices in enumerate(all_indices):
        updates = floats(*indices.shape[:-1], *(3, 4, 5)[indices.shape[-1] :], seed=i)
        outputs.append(graph.add("ScatterND", x, indices, graph.input(updates)))
    outputs.append(graph.add("ScatterND", x, all_indices[0], floats(3, 2, 5), reduction="max"))
    assert scatters(graph.check(outputs, target)) == []


def test_an_assignment_to_a_run_needs_no_gather():
    graph = OnnxGraph()
    y = graph.add("ScatterND", graph.input(floats(2, 6, 3)), grid([0, 1], [2, 3]), floats(2, 2, 3))
    assert graph.check(y, "tflite").ops == {"STRIDED_SLICE": 2, "CONCATENATION": 1}


@pytest.mark.parametrize("first_row", [0, 1])
def test_indices_that_pytorch_expands_over_a_free_batch(first_row):
    graph = OnnxGraph()
    add = graph.add
    x = graph.input(floats(3, 6), ["batch", 6])
    count = add("Gather", add("Shape", x), np.int64(0))
    rows = add("Reshape", add("Range", np.int64(first_row), count, np.int64(1)), ints(-1, 1))
    shape = add("Shape", add("Add", rows, ints(2, 3)))
    parts = [add("Unsqueeze", add("Expand", each, shape), ints(-1)) for each in (rows, ints(2, 3))]
    updates = add("Slice", x, ints(first_row, 0), ints(99, 2))
    model = graph.check(add("ScatterND", x, add("Concat", *parts, axis=-1), updates), "tflite")
    assert (scatters(model) == []) == (first_row == 0)
    assert_like_onnx_runtime(model, "model.onnx", {x: floats(2, 6)})


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
def test_scatters_of_constants_are_folded(reduction):
    graph = OnnxGraph()
    places = ints(0, 2, 1) if reduction == "none" else ints(2, -1, 0)
    rows = graph.add(
        "ScatterND", floats(3, 2), places[:, None], floats(3, 2, seed=1), reduction=reduction
    )
    columns = np.stack([places, places[::-1]], 1)
    table = graph.add("ScatterElements", rows, columns, floats(3, 2, seed=2), reduction=reduction)
    assert graph.check(graph.add("Add", graph.input(floats(3, 2)), table), "tflite").ops == {
        "ADD": 1
    }
