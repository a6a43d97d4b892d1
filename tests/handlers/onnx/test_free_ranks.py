"""Values whose rank depends on the run: those of a Squeeze without axes, and of an If."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, each_target, try_export
from harness.graphs import floats
from harness.onnx_regions import assert_run_fails, branch, check_runs, loop


def squeezed_if_one(graph, x):
    """What PyTorch writes for x.squeeze(-1) on a free size."""
    size = graph.add("Gather", graph.add("Shape", x), np.int64(-1))
    is_one = graph.add("Equal", size, np.int64(1))
    return branch(graph, is_one, lambda g: [g.add("Squeeze", x, np.array([-1]))], lambda _: [x])


@each_target
def test_squeeze_drops_the_axes_of_each_run(target):
    graph = OnnxGraph()
    y = graph.add("Squeeze", graph.input(floats(2, 3, 1, 4), ["a", 3, 1, "b"]))
    scalar = graph.add("Squeeze", graph.add("ReduceSum", "x0", np.array([1, 2])))
    changes = [{"x0": floats(a, 3, 1, b)} for a, b in [(1, 4), (2, 1), (1, 1)]]
    results = [y, scalar, graph.add("Add", y, floats(1, 1))]
    check_runs(graph, results, target, *changes)


@each_target
def test_ops_that_need_no_rank_stay_exact(target):
    graph = OnnxGraph()
    y = graph.add("Squeeze", graph.input(floats(2, 1, 3), ["n", 1, 3]))
    dense = graph.add("Add", graph.add("MatMul", graph.add("Sigmoid", y), floats(3, 4)), floats(4))
    flat = graph.add("Reshape", y, np.array([-1]))
    results = [graph.add("Softmax", dense), flat, graph.add("Size", y), graph.add("Mul", y, y)]
    results.append(graph.add("Gemm", y, floats(4, 3), transB=1))
    check_runs(graph, results, target, {"x0": floats(1, 1, 3)})
    graph.feeds["x0"] = floats(1, 1, 3)
    graph.check(results, target, "--batch", "1")


@each_target
def test_branches_of_two_ranks(target):
    graph = OnnxGraph()
    y = squeezed_if_one(graph, graph.input(floats(2, 3, 1), ["n", 3, "t"]))
    flag = graph.input(np.array(True), name="flag")
    nested = branch(graph, flag, lambda g: [g.add("Neg", y)], lambda _: [np.float32(2)])
    changes = {"x0": floats(2, 3, 5)}, {"flag": np.array(False)}, {"x0": floats(1, 3, 1)}
    check_runs(graph, [graph.add("Relu", y), nested], target, *changes)


@each_target
@pytest.mark.parametrize(
    ("squeeze", "usual", "other"),
    [
        (lambda graph, x: graph.add("Squeeze", x), (2, 3, 4), (1, 3, 4)),
        (squeezed_if_one, (2, 3, 1), (1, 3, 4)),
    ],
)
def test_other_ops_fail_in_a_run_at_another_rank(target, squeeze, usual, other):
    graph = OnnxGraph()
    y = graph.add("Transpose", squeeze(graph, graph.input(floats(*usual), ["n", 3, "t"])))
    model = check_runs(graph, y, target)
    assert_run_fails(model, {"x0": floats(*other)})
    assert "a run fails unless it is" in try_export("model.onnx", "tflite")[0].stderr


@each_target
@pytest.mark.parametrize("in_loop", [False, True])
def test_a_size_that_is_folded_still_fails_at_another_rank(target, in_loop):
    graph = OnnxGraph()
    x = graph.input(floats(2, 3, 4), ["n", 3, 4])

    def second_size(g):
        return g.add("Gather", g.add("Shape", g.add("Squeeze", x)), np.int64(1))

    if in_loop:
        y = loop(graph, np.int64(2), [np.int64(0)], lambda g, *_: [np.True_, second_size(g)])
    else:
        y = second_size(graph)
    assert_run_fails(check_runs(graph, y, target), {"x0": floats(1, 3, 4)})
