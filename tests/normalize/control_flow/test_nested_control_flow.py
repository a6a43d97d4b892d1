"""Seeded programs of nested conditionals and loops, in each of TensorFlow's forms."""

import random

import pytest
import tensorflow as tf
from harness.checkpoints import Trained, run_graph_def
from harness.control_flow import frozen_by_tensorflow, old_form, switches_and_frames
from harness.converter import assert_same, convert, inspect, refusal, run
from harness.graphs import Frozen, floats, ints, save, v1

X = floats(2, 3)
INPUTS = [(floats(rows, 3, seed=rows), ints(count)) for rows, count in [(1, 0), (2, 1), (4, 3)]]


def program(seed, depth, values, counts):
    """A tensor [rows, 3] from any of `values` and `counts`, which come from all outer scopes."""
    choose = random.Random(seed)
    x, other, count = choose.choice(values), choose.choice(values), choose.choice(counts)

    def part(number, more_values=(), more_counts=()):
        visible = [*values, *more_values * 3], [*counts, *more_counts * 2]
        return program(f"{seed}.{number}", depth - 1, *visible)

    def conditional():
        flag = choose.choice([count > 1, x[0, 0] > other[0, 1], tf.constant(True)])
        first, second = tf.cond(flag, lambda: (part(0), other), lambda: (x * 0 + 1, part(1)))
        return first - second / 2

    def loop():
        def body(i, a, b, same):
            return i + 1, part(0, (a, b), (i,)), a if seed_is_odd else b, same

        seed_is_odd, limit = choose.random() < 0.5, choose.choice([count, 2])
        shapes = [tf.TensorShape([])] + [tf.TensorShape([None, 3])] * 3
        _, a, b, same = tf.while_loop(lambda i, *_: i < limit, body, [0, x, other, x], shapes)
        return a + b * same / 4

    def until():
        def goes_on(i, a):
            return (i < 3) & tf.cond(i > 0, lambda: a[0, 0] > other[0, 0], lambda: count > 0)

        shapes = [tf.TensorShape([]), tf.TensorShape([None, 3])]
        return tf.while_loop(goes_on, lambda i, a: (i + 1, part(0, (a,))), [0, x], shapes)[1]

    def mapped():
        rows = tf.map_fn(
            lambda k: part(0, (x * tf.cast(k, x.dtype),), (k,)), tf.range(count + 1), x.dtype
        )
        return tf.reduce_mean(rows, 0)

    def chosen():
        return tf.switch_case(
            tf.minimum(count, 2), [lambda: part(0), lambda: other, lambda: part(1)]
        )

    def in_a_row():
        return part(1, (part(0),))

    if depth == 0:
        return tf.sin(x + tf.cast(count, x.dtype)) + other * floats(3, seed=choose.randrange(9)) / 4
    return tf.ensure_shape(
        choose.choice([conditional, loop, until, mapped, chosen, in_a_row])(), [None, 3]
    )


@pytest.mark.parametrize("form", ["functions", "frames", "frozen"])
@pytest.mark.parametrize("seed", range(12))
def test_a_random_program(seed, form):
    def function(x, count):
        return program(seed, 3, [x, tf.cos(x)], [count])

    shapes = [[None, 3], []]
    if form == "frozen":
        graph_def, flags = frozen_by_tensorflow(
            function, *map(tf.TensorSpec, shapes, ["float32", "int32"])
        )
    else:
        build = old_form(function) if form == "frames" else function
        graph = Frozen(build, *INPUTS[0], shapes=shapes)
        graph_def, flags = graph.graph.as_graph_def(), graph.flags
    # Run eagerly, as a session hangs on some of these programs.
    expected = [function(*map(tf.constant, arrays)) for arrays in INPUTS]
    for optimizer in ([], ["--no-optimize"]):
        model = convert(save(graph_def), *flags, *optimizer)
        for arrays, result in zip(INPUTS, expected):
            assert_same(model(*arrays), [result])


def test_deep_nesting_converts_up_to_a_limit():
    def nest(x, depth):
        if depth == 0:
            return x + 1
        return tf.map_fn(lambda row: nest(row, depth - 1), x[None])[0]

    graph = Frozen(old_form(lambda x: nest(x, 10)), X)
    assert_same(convert(graph.save(), *graph.flags)(X), graph.expected())
    graph = Frozen(old_form(lambda x: nest(x, 32)), X)
    assert "nest more than 30 deep" in refusal(4, graph.save(), *graph.flags)


def reading_inside(x):
    gain, table = v1.get_variable("gain", [3]), v1.get_variable("table", [4, 3])

    def body(i, y):
        return i + 1, tf.cond(i > 0, lambda: y * gain, lambda: y + tf.gather(table, i + 2))

    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], body, [0, x])[1]


@pytest.mark.parametrize(
    ("network", "resource"),
    [(reading_inside, True), (old_form(reading_inside), True), (old_form(reading_inside), False)],
)
def test_variables_are_read_inside(network, resource):
    trained = Trained(network, X, resource=resource)
    model = convert("train", "--outputs", "y", "--output_frozen_graph", "frozen.pb")
    assert_same(model(X), trained.expected())
    assert_same(run_graph_def("frozen.pb", ["y:0"], {"x:0": X}), trained.expected())
    assert inspect("frozen.pb")["variable_count"] == 0


def test_a_table_is_read_inside():
    module = tf.Module()
    rows = tf.lookup.KeyValueTensorInitializer(ints([1, 2, 3]), ints([2, 3, 7]))
    module.table = tf.lookup.StaticHashTable(rows, -1)

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32, name="key")])
    def follow(key):
        while module.table[key] > 0:
            key = module.table[key]
        return key

    module.follow = follow
    tf.saved_model.save(module, "model", follow)
    assert_same(convert("model")(ints(1)), [follow(1)])
    assert_same(convert("model", "--concrete_function", "follow")(ints(2)), [follow(2)])
    assert run("freeze", "model").returncode == 0
    assert_same(run_graph_def("model.frozen.pb", ["output_0:0"], {"key:0": 1}), [follow(1)])


def undecodable(x):
    return tf.cast(tf.io.decode_raw(tf.strings.as_string(x), tf.uint8)[..., 0], x.dtype)


def test_an_unsupported_op_matters_only_where_it_can_run():
    def function(x):
        y = tf.cond(tf.shape(x)[1] > 5, lambda: undecodable(x), lambda: x + 1)
        return tf.while_loop(
            lambda i, *_: i < 2, lambda i, a, b: (i + 1, a * 2, undecodable(b)), [0, y, x]
        )[1:]

    graph = Frozen(function, X)
    assert_same(convert(graph.save(), "--outputs", "y0")(X), [(X + 1) * 4])
    message = refusal(4, "model.pb", "--outputs", "y1")
    assert "DecodeRaw: not supported (1 node: while/body/" in message


def test_a_tensor_inside_a_loop_is_no_output():
    with switches_and_frames():
        graph = Frozen(lambda x: tf.map_fn(lambda row: tf.sin(row, name="inner"), x), X)
    assert "only inside a loop" in refusal(4, graph.save(), "--outputs", "map/while/inner")
    assert [output["name"] for output in inspect("model.pb")["outputs"]] == ["y0:0"]
