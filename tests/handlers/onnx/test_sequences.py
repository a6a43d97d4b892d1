"""Sequences and optionals, which no target has, so that they are resolved or refused."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, each_target, export_refusal
from harness.graphs import floats
from harness.onnx_regions import branch, check_runs, loop, region
from onnx import TensorProto, helper

ALWAYS = np.True_


def joined(graph, sequence, axis=0, **options):
    return graph.add("ConcatFromSequence", sequence, axis=axis, **options)


@each_target
def test_edits_at_constant_positions(target):
    graph = OnnxGraph()
    x, y = graph.input(floats(2, 3), ["n", 3]), graph.input(floats(4, 3))
    items = graph.add("SequenceConstruct", x, y)
    items = graph.add("SequenceInsert", items, graph.add("Neg", x), np.int64(-1))
    items = graph.add("SequenceInsert", items, floats(1, 3))
    fewer = graph.add("SequenceErase", graph.add("SequenceErase", items, np.int32(0)))
    mapped = graph.add(
        "SequenceMap", fewer, floats(3), body=region(graph, lambda g, *x: [g.add("Mul", *x)], 2)
    )
    results = [joined(graph, items, -2), joined(graph, mapped), graph.add("SequenceLength", fewer)]
    results.append(graph.add("SequenceAt", items, np.int64(-3)))
    check_runs(graph, results, target, {"x0": floats(1, 3)})


@each_target
@pytest.mark.parametrize("shape", [[2, 5], [2, "n"]])
def test_splitting(target, shape):
    graph = OnnxGraph()
    x, position = graph.input(floats(2, 5), shape), graph.input(np.array(-1), name="position")
    rows = graph.add("SplitToSequence", x, axis=1, keepdims=0)
    columns = graph.add("SplitToSequence", x, axis=-1)
    pairs = graph.add("SplitToSequence", x, np.int64(2), axis=1)
    unbound = graph.add("SplitToSequence", x, np.int64(1), keepdims=0)
    results = [joined(graph, pairs, 1), joined(graph, unbound)]
    for items in rows, columns, pairs:
        results += [graph.add("SequenceAt", items, at) for at in (position, np.int64(1))]
        results.append(graph.add("SequenceLength", items))
    for items in rows, columns:
        results += [joined(graph, items), joined(graph, items, -1, new_axis=1)]
    results.append(joined(graph, graph.add("SplitToSequence", x, np.array([1, 1])), 1))
    wider = {"x0": floats(2, 8)} if "n" in shape else {}
    check_runs(graph, results, target, {"position": np.array(0)} | wider)


@each_target
def test_a_loop_appends(target):
    graph = OnnxGraph()
    x, turns = graph.input(floats(2, 3), ["n", 3]), graph.input(np.array(3), name="turns")

    def turn(body, i, even, total, doubled, ragged):
        total = body.add("Sin", total)
        end = body.add("Unsqueeze", body.add("Add", i, np.int64(1)), np.array([0]))
        part = body.add("Slice", total, np.array([0]), end, np.array([1]))
        even, ragged = (
            body.add("SequenceInsert", even, total),
            body.add("SequenceInsert", ragged, part),
        )
        doubled = body.add("SequenceInsert", body.add("SequenceInsert", doubled, x), total)
        return ALWAYS, even, total, doubled, ragged, i

    empty, one = graph.add("SequenceEmpty"), graph.add("SequenceConstruct", x)
    even, total, doubled, ragged, counts = loop(graph, turns, [empty, x, one, one], turn)
    results = [joined(graph, even, 1, new_axis=1), joined(graph, even, 1), joined(graph, doubled)]
    results += [joined(graph, ragged, 1), total, counts, graph.add("SequenceLength", doubled)]
    results.append(graph.add("SequenceAt", doubled, np.int64(-1)))
    check_runs(graph, results, target, {"turns": np.array(40), "x0": floats(1, 3)})


def fibonacci(graph, turns, keeps_length):
    def turn(body, _, items):
        last_two = [body.add("SequenceAt", items, np.int64(at)) for at in (-1, -2)]
        items = body.add("SequenceInsert", items, body.add("Add", *last_two))
        return ALWAYS, body.add("SequenceErase", items, np.int64(0)) if keeps_length else items

    first = graph.add("SequenceConstruct", graph.input(floats(2)), floats(2) * 2)
    return joined(graph, loop(graph, turns, [first], turn))


@each_target
def test_a_loop_reads_its_sequence(target):
    graph = OnnxGraph()
    turns = graph.input(np.array(3), name="turns")
    results = [fibonacci(graph, turns, True), fibonacci(graph, np.int64(4), False)]
    check_runs(graph, results, target, {"turns": np.array(0)})


@each_target
def test_branches_give_sequences_and_optionals(target):
    graph = OnnxGraph()
    x, flag = graph.input(floats(2)), graph.input(np.array(True), name="flag")
    items, maybe = branch(
        graph,
        flag,
        lambda g: [g.add("SequenceConstruct", x, floats(3)), g.add("Optional", x)],
        lambda g: [g.add("SplitToSequence", x), g.add("Optional", g.add("Neg", x))],
    )
    none = graph.add("Optional", type=helper.make_tensor_type_proto(TensorProto.FLOAT, [2]))
    results = [graph.add("OptionalHasElement", each) for each in (maybe, none)]
    results += [joined(graph, items), graph.add("OptionalGetElement", maybe)]
    check_runs(graph, results, target, {"flag": np.array(False)})


def pair(graph):
    return graph.add("SequenceConstruct", graph.input(floats(2)), floats(3))


def number(graph):
    return graph.input(np.array(1))


def either(graph):
    items = pair(graph)
    flag = graph.input(np.array(True))
    return branch(graph, flag, lambda _: [items], lambda g: [g.add("SequenceErase", items)])


@pytest.mark.parametrize(
    ("build", "exit_code", "words"),
    [
        (pair, 4, "an output can't be a list"),
        (lambda g: g.add("SequenceAt", pair(g), number(g)), 4, "the items differ in shape"),
        (lambda g: joined(g, g.add("SequenceErase", pair(g), number(g))), 4, "position"),
        (lambda g: fibonacci(g, number(g), False), 4, "changes the length of a sequence"),
        (lambda g: joined(g, either(g)), 4, "depends on the branch"),
        (lambda g: g.add("SequenceAt", pair(g), np.int64(2)), 3, "outside the sequence"),
        (lambda g: g.add("Neg", pair(g)), 3, "it is given a sequence"),
    ],
)
def test_refusals(build, exit_code, words):
    graph = OnnxGraph()
    assert words in export_refusal(exit_code, graph.save(build(graph)))
