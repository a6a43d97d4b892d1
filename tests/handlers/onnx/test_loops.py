"""Loops and branches. Each model runs several times, as LiteRT keeps plans between runs."""

import sys

import numpy as np
import pytest
from harness.converter import Model, assert_same, run
from harness.exports import (
    OnnxGraph,
    assert_like_onnx_runtime,
    each_target,
    export,
    export_refusal,
    try_export,
)
from harness.graphs import floats
from harness.onnx_regions import assert_run_fails, branch, check_runs, loop, region
from onnx import TensorProto

all_targets = pytest.mark.parametrize("target", ["saved-model", "graphdef", "tflite"])
ALWAYS = np.True_


def ints(*numbers):
    return np.array(numbers, np.int64)


def branch_in_a_loop(turns):
    graph = OnnxGraph()
    x, step = graph.input(floats(3), ["n"]), graph.input(floats(1))

    def turn(body, i, total):
        total = branch(
            body,
            body.add("Less", i, np.int64(2)),
            lambda g: [g.add("Mul", total, x)],
            lambda g: [g.add("Add", total, step)],
        )
        return ALWAYS, total, body.add("Neg", total)

    return graph, loop(graph, graph.input(np.array(turns), name="turns"), [x], turn)


@all_targets
def test_a_branch_in_a_loop_reads_outer_values(target):
    changes = {"turns": np.array(1)}, {"turns": np.array(40), "x0": floats(5)}
    check_runs(*branch_in_a_loop(4), target, *changes)


@all_targets
@pytest.mark.parametrize("turns", [0, -3])
def test_a_loop_without_turns_stacks_nothing(target, turns):
    graph, (last, rows) = branch_in_a_loop(turns)
    results = export(graph.save([last, rows]), target)(graph.feeds)
    assert (results[last].tolist(), results[rows].shape) == (floats(3).tolist(), (0, 3))


def counting(graph, count, stop, x=None):
    """Stacks values of several types and ranks, and one whose size only a turn can tell."""
    x = x or graph.input(floats(3), ["n"], "x0")

    def turn(body, i, total):
        total = body.add("Add", total, np.float32(1))
        positives = body.add("Compress", total, body.add("Greater", x, np.float32(0)))
        narrow = body.add("Cast", body.add("Mod", i, np.int64(200)), to=TensorProto.UINT8)
        goes_on = ALWAYS if stop is None else body.add("Less", i, stop)
        return goes_on, total, total, i, body.add("Less", i, np.int64(3)), narrow, positives

    return loop(graph, count, [x], turn)


@each_target
@pytest.mark.parametrize("limit", [None, 9, 100])
def test_a_loop_that_ends_early(target, limit):
    graph = OnnxGraph()
    results = counting(graph, limit and np.int64(limit), graph.input(np.array(2), name="stop"))
    changes = [{"stop": np.array(stop), "x0": floats(stop % 5 + 4)} for stop in (0, 31, 32, 1100)]
    check_runs(graph, results, target, *changes)


@pytest.mark.parametrize("count", [1, 64, 65, 1000, 4097])
def test_the_blocks_of_a_fixed_count_in_tflite(count):
    graph = OnnxGraph()
    check_runs(graph, counting(graph, np.int64(count), None), "tflite", {"x0": floats(6)})


def test_the_blocks_of_a_free_count_in_tflite():
    graph = OnnxGraph()
    results = counting(graph, graph.input(np.array(32), name="count"), None)
    check_runs(graph, results, "tflite", *({"count": np.array(n)} for n in (33, 1024, 1025, 40000)))


@each_target
def test_a_loop_swaps_keeps_and_replaces_what_it_carries(target):
    graph = OnnxGraph()
    x, y = graph.input(floats(3)), graph.input(floats(3) * 2)

    def turn(body, _, first, second, kept, *__):
        twice = body.add("Add", first, kept)
        return ALWAYS, second, first, kept, floats(3) * 5, y, twice, twice, first, floats(2)

    results = loop(graph, graph.input(np.array(3), name="turns"), [x, y, x, x, x, x, y], turn)
    check_runs(graph, results, target, {"turns": np.array(4)})


@each_target
@pytest.mark.parametrize("rows", [0, 1])
def test_carried_values_grow_and_shrink(target, rows):
    graph = OnnxGraph()
    row, turns = graph.input(floats(1, 2)), graph.input(np.array(3), name="turns")
    grown = loop(
        graph, turns, [floats(rows, 2)], lambda g, _, x: [ALWAYS, g.add("Concat", x, row, axis=0)]
    )
    shrunk = loop(
        graph, turns, [grown], lambda g, _, x: [ALWAYS, g.add("Slice", x, ints(1), ints(99))]
    )
    check_runs(graph, [grown, shrunk], target, {"turns": np.array(1)}, {"turns": np.array(5)})


@each_target
def test_nested_loops_share_weights(target):
    graph = OnnxGraph()
    weights = graph.value(floats(4, 4) / 3)
    x = graph.add("MatMul", graph.input(floats(2, 4), ["n", 4]), weights)

    def inner(body, _, y):
        y = body.add("Tanh", body.add("MatMul", y, weights))
        return ALWAYS, y, y

    def outer(body, i, y):
        y, rows = loop(body, body.add("Add", i, np.int64(1)), [y], inner)
        return ALWAYS, body.add("MatMul", y, weights), body.add("ReduceSum", rows, ints(0))

    check_runs(graph, loop(graph, np.int64(3), [x], outer), target, {"x0": floats(5, 4)})


@each_target
def test_scan_along_other_axes_and_backwards(target):
    graph = OnnxGraph()
    x = graph.input(floats(2, 5), [2, "time"])

    def turn(body, total, column):
        total = body.add("Add", total, column)
        return total, body.add("Neg", total)

    results = graph.add(
        "Scan", floats(2), x, body=region(graph, turn, 2), outputs=2, num_scan_inputs=1,
        scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[1],
    )  # fmt: skip
    check_runs(graph, results, target, {"x0": floats(2, 40)})


@each_target
@pytest.mark.parametrize("shape", [[2, 3], ["n", 3]])
def test_branches_return_inputs_constants_shapes_and_twins(target, shape):
    graph = OnnxGraph()
    x, flag = graph.input(floats(2, 3), shape), graph.input(np.array(True), name="flag")

    def computed(g):
        y = g.add("Relu", x)
        return y, y, g.add("Shape", y), g.add("Neg", x)

    results = branch(graph, flag, computed, lambda _: [x, floats(2, 3) * 3, ints(7, 8), x])
    check_runs(graph, results, target, {"flag": np.array(False)})


@each_target
def test_branches_without_inputs_differ_in_shape(target):
    graph = OnnxGraph()
    flag = graph.input(np.array(True), name="flag")
    y = branch(graph, flag, lambda _: [floats(2, 3)], lambda _: [floats(4, 1)])
    check_runs(graph, graph.add("Neg", y), target, {"flag": np.array(False)})


@each_target
def test_the_sizes_suit_only_the_branch_that_is_taken(target):
    graph = OnnxGraph()
    x = graph.input(floats(6), ["n"])
    y = branch(
        graph,
        graph.add("Equal", graph.add("Size", x), np.int64(6)),
        lambda g: [g.add("MatMul", g.add("Reshape", x, ints(2, 3)), floats(3, 2))],
        lambda g: [g.add("MatMul", g.add("Reshape", x, ints(2, 2)), floats(2, 2))],
    )
    check_runs(graph, y, target, {"x0": floats(4)})


def branches_for_6_and_4_elements():
    """The choice lies inside another branch, and one of its results is a constant."""
    graph = OnnxGraph()
    x = graph.input(floats(6), ["n"])
    is_long, runs = (graph.input(np.array(True), name=name) for name in ("is_long", "runs"))

    def rows_of(size):
        return lambda g: [g.add("Reshape", x, ints(2, size)), ints(size)]

    def choice(g):
        return branch(g, is_long, rows_of(3), rows_of(2))

    return graph, graph.save(branch(graph, runs, choice, lambda _: [floats(1, 1), ints(0)]))


@all_targets
@pytest.mark.parametrize("size", [6, 4])
def test_a_branch_that_fixed_sizes_rule_out_fails_only_if_it_is_taken(target, size):
    _, path = branches_for_6_and_4_elements()
    result, _, model = try_export(path, target, "--inputs", f"x0[{size}],is_long,runs")
    assert f"fails if it takes the {'else' if size == 6 else 'then'}_branch" in result.stderr
    right = {"x0": floats(size), "is_long": np.array(size == 6), "runs": np.array(True)}
    wrong = right | {"is_long": np.array(size != 6)}
    assert_like_onnx_runtime(model, path, right)
    assert_like_onnx_runtime(model, path, wrong | {"runs": np.array(False)})
    assert_run_fails(model, wrong)


def test_sizes_that_suit_no_branch_are_refused():
    graph = OnnxGraph()
    x, flag = graph.input(floats(6), ["n"]), graph.input(np.array(True), name="flag")
    y = branch(graph, flag, *[lambda g: [g.add("Reshape", x, ints(2, 3))]] * 2)
    assert "Reshape" in export_refusal(3, graph.save(y), "--inputs", "x0[5],flag")


@each_target
def test_convolutions_in_branches(target):
    graph = OnnxGraph()
    x, flag = graph.input(floats(1, 2, 6, 6)), graph.input(np.array(True), name="flag")

    def layers(g):
        y = g.add("Relu", g.add("Conv", x, floats(16, 2, 3, 3)))
        return [g.add("Conv", y, floats(2, 16, 3, 3), pads=[2] * 4)]

    check_runs(graph, branch(graph, flag, layers, lambda _: [x]), target, {"flag": np.array(False)})


def test_tflite_refuses_a_carried_value_that_changes_its_rank():
    graph = OnnxGraph()
    y = loop(graph, np.int64(2), [graph.input(floats(3))], lambda *_: [ALWAYS, floats(2, 2)])
    assert "rank" in export_refusal(4, graph.save(y))


@pytest.mark.parametrize("stop", [2, 40])
def test_convert_reads_the_loops_and_branches_of_an_export(stop):
    graph, results = branch_in_a_loop(stop)
    x = graph.input(floats(3), ["n"], "rows")
    results += counting(graph, None, "turns", x)
    export(graph.save(results), "tflite")
    assert run("convert", "exported.tflite", "-o", "back.onnx").returncode == 0
    assert_same(
        *(Model(path).session.run(results, graph.feeds) for path in ("back.onnx", "model.onnx"))
    )


def test_verify_compares_layers_around_regions():
    graph, results = branch_in_a_loop(4)
    export(graph.save([graph.add("Sin", result) for result in results]), "tflite")
    np.savez("data.npz", **graph.feeds)
    flags = "--onnx", "model.onnx", "--tflite", "exported.tflite", "--data", "data.npz", "--layers"
    result = run("verify", *flags, "--python", sys.executable)
    assert result.returncode == 0, result.stderr
    assert "4 compared, 0 differ" in result.stdout


def test_verify_passes_over_the_results_that_a_loop_leaves_unfilled():
    graph = OnnxGraph()
    x = graph.input(np.ones((5, 1, 3), np.float32), ["steps", 1, 3])
    weights = np.full((1, 3, 3), 0.1, np.float32)
    y = graph.add("Sin", graph.add("RNN", x, weights, weights, hidden_size=3))
    flags = "--to", "tflite", "--verify", "--layers", "--python", sys.executable
    result = run("export", graph.save(y), *flags)
    assert "compared, 0 differ" in result.stdout, result.stderr
