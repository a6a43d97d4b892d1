"""Variables, variable tensors and tables, over several runs."""

from functools import partial

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness.converter import assert_same, convert, inspect, refusal
from harness.graphs import floats
from harness.tflite_models import TfliteModel
from loader.tflite.judging import assert_like_litert, litert
from loader.tflite.samples import accumulate, handle, read

from loader.tflite import samples

X = [floats(3, seed=seed) for seed in (5, 6, 7)]
FLAGS = [[x, np.array([adds])] for x, adds in zip(X, [True, False, True])]
COUNTS = [[x, np.int32([count])] for x, count in zip(X, [2, 0, 3])]


def two_containers():
    model = samples.with_first_values(("v", "a"), ("v", "b"))
    graph = model.main
    first, second = handle(graph, "v", "a"), handle(graph, "v", "b")
    accumulate(graph, first, graph.input([3], name="x"))
    accumulate(graph, second, read(graph, first))
    graph.table.outputs = [read(graph, second)]
    return model


def accumulator_in_composite():
    """Both calls of the one subgraph add to the same variable."""
    model = samples.with_first_values()
    graph, inner = model.main, model.subgraph()
    variable = handle(inner)
    accumulate(inner, variable, inner.input([3]))
    inner.table.outputs = [read(inner, variable)]
    once = samples.call(graph, inner.index, graph.input([3], name="x"), graph.tensor([3]))
    samples.call(graph, inner.index, once, graph.output([3], name="y"))
    return model


def recurrent_with_reader(custom_code=None):
    """An operator reads the variable tensor after the RNN has overwritten it."""
    model = samples.recurrent()
    model.main.op("NEG", [4], [model.main.output([1, 2])])
    for code in model.table.operatorCodes:
        code.customCode = custom_code
    return model


def growing():
    model = samples.with_first_values()
    graph = model.main
    variable, longer = handle(graph), graph.output([6], name="y")
    inputs = [read(graph, variable), graph.input([3], name="x")]
    graph.op("CONCATENATION", inputs, [longer], schema.ConcatenationOptionsT())
    graph.op("ASSIGN_VARIABLE", [variable, longer], [])
    return model


STATEFUL = {
    "variable": (samples.accumulator, [[x] for x in X]),
    "two containers": (two_containers, [[x] for x in X]),
    "branch": (partial(samples.accumulator_in_branch, False), FLAGS),
    "branch with handle": (partial(samples.accumulator_in_branch, True), FLAGS),
    "loop": (partial(samples.accumulator_in_loop, False), COUNTS),
    "loop with handle": (partial(samples.accumulator_in_loop, True), COUNTS),
    "composite": (accumulator_in_composite, [[x] for x in X]),
    "variable tensor": (recurrent_with_reader, [[x[None]] for x in X]),
    "first value in float16": (samples.recurrent_in_float16, [[x[None]] for x in X]),
    "empty custom codes": (partial(recurrent_with_reader, ""), [[x[None]] for x in X]),
}


@pytest.mark.parametrize(("make", "runs"), STATEFUL.values(), ids=STATEFUL)
def test_state_lasts_from_run_to_run(make, runs):
    path = make().save()
    model, judge = convert(path), litert(path)
    first = np.load("converted.onnx.state.npz")
    state = [first[name] for name in list(model.inputs)[len(runs[0]) :]]
    for arrays in runs:
        results = model(*arrays, *state)
        outputs, state = results[: -len(state)], results[-len(state) :]
        assert_same(outputs, judge(*arrays))


@pytest.mark.parametrize(("make", "runs"), STATEFUL.values(), ids=STATEFUL)
def test_reset_state_makes_each_run_the_first(make, runs):
    path = make().save()
    model = convert(path, "--reset-state")
    for arrays in runs:
        assert_same(model(*arrays), litert(path)(*arrays))


def test_variable_that_grows_can_be_fed_back():
    model = convert(growing().save())
    _, state = model(X[1], X[0])
    assert_same(model(X[2], state), [np.concatenate(X)] * 2)


def test_inspect_lists_the_state():
    found = inspect(samples.accumulator().save())
    assert found["state"] == [{"input": "total", "output": "total_next"}]
    assert [(each["name"], each["shape"]) for each in found["variables"]] == [("total", [3])]


def test_variable_that_is_only_read_is_a_constant():
    source = samples.with_first_values()
    graph = source.main
    graph.op("ADD", [graph.input([3], name="x"), read(graph, handle(graph))], [graph.output([3])])
    assert list(assert_like_litert(source.save(), X[0]).inputs) == ["x"]


def test_variable_without_a_first_value():
    source = samples.accumulator()
    del source.main.table.operators[0]
    assert "leave --reset-state out" in refusal(3, source.save(), "--reset-state")
    model = convert("model.tflite")
    assert "no value is stored for the state total" in model.messages
    assert_same(model(X[0], X[1]), [X[1], X[0] + X[1], X[0] + X[1]])


def test_initializer_runs_once_however_often_it_is_called():
    source = samples.accumulator()
    init, operators = source.subgraph(), source.main.table.operators
    accumulate(init, handle(init), init.constant(X[1]))
    for _ in range(2):
        source.main.op("CALL_ONCE", [], [], schema.CallOnceOptionsT(init.index))
        operators.insert(1, operators.pop())
    assert_like_litert(source.save(), X[0], flags=["--reset-state"])


def test_unknown_operator_may_change_a_variable():
    source = samples.with_first_values()
    graph = source.main
    variable = handle(graph)
    graph.op("Scramble", [variable], [])
    graph.op("ADD", [graph.input([3], name="x"), read(graph, variable)], [graph.output([3])])
    assert "Scramble" in refusal(4, source.save())


def test_handle_that_is_fed():
    source = TfliteModel()
    graph = source.main
    graph.table.outputs = [read(graph, graph.input([], "RESOURCE"))]
    assert "can't tell which variable or table" in refusal(4, source.save())


def test_call_once_after_a_use_of_state():
    source = samples.accumulator()
    operators = source.main.table.operators
    operators.append(operators.pop(0))
    assert "after a use of state, is not supported; convert the TensorFlow" in refusal(
        4, source.save()
    )


def test_flex_table_that_can_change():
    source = samples.flex_tables([{}])
    source.table.operatorCodes[0].customCode = "FlexMutableHashTableV2"
    assert "FlexMutableHashTableV2" in refusal(4, source.save())


def test_table_that_call_once_fills():
    assert list(assert_like_litert(samples.table().save(), np.int64([1, 2, 5])).inputs) == ["x"]


def test_table_that_nothing_fills():
    source = samples.table()
    del source.main.table.operators[0]
    assert "nothing fills this table" in refusal(3, source.save())


@pytest.mark.parametrize(
    "names", [[{"shared_name": b"a"}, {"shared_name": b"b"}], [{"shared_name": b""}] * 2, [{}] * 2]
)
def test_flex_tables_are_told_apart(names):
    model = convert(samples.flex_tables(names).save())
    assert_same(model(np.int64([2, 3, 1])), np.float32([[20, -1, 10], [200, -1, 100]]))


def test_a_state_for_another_batch_is_told_the_way_out():
    path = samples.recurrent().save()
    assert "--reset-state" in refusal(3, path, "--batch", 4)
    assert convert(path, "--batch", 4, "--reset-state").outputs == {"y": [4, 2]}
