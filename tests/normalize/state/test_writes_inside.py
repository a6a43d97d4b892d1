"""Variables that are written in loops and branches."""

import random
import sys

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import Trained, run_graph_def
from harness.control_flow import old_form
from harness.converter import assert_same, convert, refusal, run
from harness.graphs import floats, v1

X = floats(2, 3)
NAMES = ["a", "b"]


def draw_program(draw, depth=0):
    """A list of statements. Those that hold others come with the element of x that steers them."""
    statements = []
    for _ in range(draw.randint(depth == 0, 2) + 2 * (depth == 0)):
        nested = ["if", "if", "case", "while", "while"] if depth < 3 else []
        kind = draw.choice(["read", "read", "assign", "add", "constant", "row", *nested])
        blocks = {"if": 2, "case": 3, "while": 1}.get(kind, 0)
        inside = [draw_program(draw, depth + 1) for _ in range(blocks)]
        statements.append((kind, draw.randrange(2), inside))
    return statements


def play(program, variables, steering, y):
    """Each statement waits for the one before it, as TensorFlow 1 orders nothing by itself."""

    def block(statements, y):
        return lambda: play(statements, variables, steering, y)

    def loop(statements, count, y):
        def body(i, y):
            return i + 1, play(statements, variables, steering, y)

        return tf.while_loop(lambda i, _: i < count, body, [0, y], parallel_iterations=1)[1]

    for kind, which, inside in program:
        variable, (flag, number) = variables[which], steering[which]
        with tf.control_dependencies([y := tf.identity(y)]):
            if kind == "read":
                y = tf.sin(y + variable.read_value())
            # A Case is a function, which can't take TensorFlow 1's references.
            elif kind == "if" or (kind == "case" and not hasattr(variable, "handle")):
                y = tf.cond(flag, block(inside[0], y), block(inside[1], y))
            elif kind == "case":
                y = tf.switch_case(number, [block(each, y) for each in inside])
            elif kind == "while":
                y = loop(inside[0], number, y)
            else:
                with tf.control_dependencies([WRITES[kind](variable, y)]):
                    y = y * 0.75 + 0.125
    return y


WRITES = {
    "assign": lambda v, y: v.assign(y * 0.5),
    "add": lambda v, y: v.assign_add(y),
    "constant": lambda v, _: v.assign(X),
    "row": lambda v, y: v.scatter_nd_add([[1]], y[:1]),
}


def random_step(seed, variables, x):
    steering = [(x[0, i] > 0, tf.cast(tf.abs(x[1, i]) * 9, tf.int32) % 3) for i in range(2)]
    y = play(draw_program(random.Random(seed)), variables, steering, x)
    with tf.control_dependencies([y]):
        return y + variables[0].read_value() * variables[1].read_value()


def export(step, **first_values):
    module = tf.Module()
    module.state = [tf.Variable(value, name=name) for name, value in first_values.items()]
    function = tf.function(lambda x: step(module.state, x), autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec(X.shape, name="x"))
    tf.saved_model.save(module, "model", concrete)
    return lambda x: concrete(tf.constant(x)).numpy()


def assert_streams(model, function):
    has_state = len(model.inputs) > 1
    state = list(np.load("converted.onnx.state.npz").values()) if has_state else []
    for seed in range(6):
        chunk = floats(2, 3, seed=seed)
        y, *state = model(chunk, *state)
        assert_same([y], [function(chunk)])


@pytest.mark.parametrize("seed", range(10))
def test_random_programs_stream_and_freeze(seed):
    function = export(lambda state, x: random_step(seed, state, x), a=X * 2, b=X - 1)
    first = convert("model", "--reset-state", "--output_frozen_graph", "frozen.pb")(X)
    assert_same(run_graph_def("frozen.pb", ["output_0:0"], {"x:0": X}), first)
    assert_streams(convert("model"), function)


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("seed", range(10, 16))
def test_random_programs_in_the_old_form(seed, resource):
    def network(x):
        variables = [v1.get_variable(name, X.shape) for name in NAMES]
        return random_step(seed, variables, x)

    trained = Trained(old_form(network), X, resource=resource)
    model = convert("train", "--outputs", "y", "--reset-state", "--output_frozen_graph", "f.pb")
    assert_same(model(X), trained.expected())
    assert_same(run_graph_def("f.pb", ["y:0"], {"x:0": X}), trained.expected())


def test_a_loops_condition_reads_what_its_body_wrote():
    def step(state, x):
        (total,) = state
        limit = total + 3
        tf.while_loop(lambda: total < limit, lambda: (total.assign_add(0.7), ())[1], [])
        return x * total

    function = export(step, total=0.0)
    assert_streams(convert("model", "--verify", "--python", sys.executable), function)


def test_a_variable_may_grow_in_a_loop():
    module = tf.Module()
    module.seen = tf.Variable(tf.zeros([0, 3]), shape=[None, 3], name="seen")

    @tf.function(input_signature=[tf.TensorSpec(X.shape)])
    def step(x):
        for row in x:
            module.seen.assign(tf.concat([module.seen, row[None]], 0))
        return tf.cumsum(module.seen)

    tf.saved_model.save(module, "model", step)
    assert_streams(convert("model"), lambda x: step(x).numpy())


def test_a_generator_draws_in_a_loop():
    module = tf.Module()
    module.generator = tf.random.Generator.from_seed(5)

    @tf.function(input_signature=[tf.TensorSpec(X.shape)])
    def step(x):
        for _ in tf.range(3):
            x = x * module.generator.uniform([3])
        return x

    tf.saved_model.save(module, "model", step)
    assert_streams(convert("model"), lambda x: step(x).numpy())


def test_a_write_in_a_loops_condition_is_refused_and_never_lost():
    def step(state, x):
        (count,) = state
        return tf.while_loop(lambda _: count.assign_add(1) < 3, lambda y: [y * 2], [x])[0]

    export(step, count=0)
    assert "changes it in a loop's condition" in refusal(4, "model")
    refused = run("freeze", "model")
    assert (refused.returncode, "--reset-state" in refused.stderr) == (4, True)
    assert run("freeze", "model", "--reset-state").returncode == 0
    assert_same(run_graph_def("model.frozen.pb", ["output_0:0"], {"x:0": X}), [X * 4])


def test_a_part_of_a_call_verifies_with_the_writes_of_its_loop():
    def step(state, x):
        (level,) = state
        part = tf.add(x, level, name="part")
        tf.while_loop(lambda i: i < 2, lambda i: (level.assign_add(x), [i + 1])[1], [0])
        return part * 2

    export(step, level=X)
    part = "StatefulPartitionedCall/StatefulPartitionedCall/part:0"
    model = convert("model", "--outputs", part, "--verify", "--python", sys.executable)
    assert_same(model(X, X), [X * 2, X * 3])
