"""XLA's ops that are given a reducer or a comparator."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal, run
from harness.graphs import Frozen, floats, ints
from harness.op_cases import cases_test
from harness.xla import compiled, on_scalars, xla_case
from tensorflow.compiler.tf2xla.python import xla

LOWEST = np.float32(-np.inf)
PAIRS = (tf.float32, tf.int32) * 2
TIED = np.float32([[2, 7, 7, -1, 7, 0, -1], [3, 3, 3, 3, 3, 3, 3], [0, 5, np.nan, 9, np.nan, 1, 2]])


def positions_in(x):
    return tf.broadcast_to(tf.range(tf.shape(x)[1]), tf.shape(x))


def chooses(beats):
    """As JAX does: the first NaN wins, and else the first extreme."""

    def reducer(value, index, other, other_index):
        wins = beats(value, other) | tf.not_equal(value, value)
        is_first = wins | (tf.equal(value, other) & (index < other_index))
        return tf.where(wins, value, other), tf.where(is_first, index, other_index)

    return on_scalars(reducer, *PAIRS)


def compensated_sum(total, error, x, x_error):
    corrected = x - (error + x_error)
    return total + corrected, total + corrected - total - corrected


def reductions(x):
    counts = tf.cast(x * 9, tf.int32)
    sums = on_scalars(compensated_sum, *[tf.float32] * 4)
    return [
        xla.reduce(x, 0.0, [0, 2], on_scalars(tf.add)),
        xla.reduce(x, 0.5, [1], on_scalars(tf.maximum)),
        xla.reduce(x[:, :0], 3.0, [1], on_scalars(tf.minimum)),
        xla.reduce(counts, 1, [2], on_scalars(tf.multiply, tf.int32, tf.int32)),
        xla.reduce(x > 1, False, [0], on_scalars(tf.logical_or, tf.bool, tf.bool)),
        xla.reduce(x, 0.0, [2, 1], on_scalars(lambda a, b: tf.sqrt(a * a + b * b))),
        xla.gen_xla_ops.xla_variadic_reduce([x, x * 0], [0.0, 0.0], [0, 1, 2], sums)[0],
    ]


def extremes(x):
    operands = [x, positions_in(x)]
    return [
        *xla.variadic_reduce(operands, [LOWEST, 0], [1], chooses(tf.greater)),
        *xla.variadic_reduce([y[:2] for y in operands], [-LOWEST, 0], [0, 1], chooses(tf.less)),
        *xla.variadic_reduce([y[:, :0] for y in operands], [LOWEST, 5], [1], chooses(tf.greater)),
    ]


def window(x, initial, combine, sizes, **more):
    initial = tf.constant(initial, x.dtype)
    return xla.reduce_window(x, initial, on_scalars(combine, x.dtype, x.dtype), sizes, **more)


def pools(x):
    placing = {"window_strides": [1, 2, 3, 1], "padding": [[0, 0], [1, 0], [0, 2], [0, 0]]}
    return [
        window(x, LOWEST, tf.maximum, [1, 2, 3, 1], **placing),
        window(x, 0, tf.add, [1, 3, 3, 1], **placing),
    ]


def windows(x):
    spread = {
        "window_strides": [2, 1],
        "base_dilations": [2, 1],
        "window_dilations": [1, 2],
        "padding": [[3, -1], [-1, 2]],
    }
    return [
        window(x, LOWEST, tf.maximum, [2, 3], **spread),
        window(x, 0.25, tf.minimum, [3, 2]),
        window(x, 1, tf.multiply, [1, 12]),
        window(tf.cast(x * 99, tf.int32), 0, tf.add, [1, 11], padding=[[0, 0], [10, 0]]),
        window(x > -1, True, tf.logical_and, [2, 2], padding=[[1, 1], [0, 0]]),
        window(x, 0, lambda a, b: tf.sqrt(a * a + b * b), [2, 3], **spread),
    ]


def pool_gradients(x):
    def gradient(sizes, strides, pads, source, select):
        computations = on_scalars(select), on_scalars(tf.add)
        return xla.select_and_scatter(x, sizes, strides, pads, source, 0.0, *computations)

    return [
        gradient([2, 3], [1, 2], [[0, 1], [1, 1]], floats(3, 4), tf.greater_equal),
        gradient([1, 2], [1, 2], [[0, 0], [0, 0]], floats(3, 3), tf.less),
    ]


def as_ordered_bits(x):
    """How JAX has compared floats."""
    bits = tf.bitcast(x, tf.int32)
    return tf.where(bits < 0, -(2**31) - bits - 1, bits)


def sorts(x, special):
    def by(comparator, axis=1):
        computation = on_scalars(comparator, tf.float32, tf.float32, tf.int32, tf.int32)
        return xla.variadic_sort([x, positions_in(x)], axis, computation, True)

    return [
        xla.sort(tf.cast(x, tf.int64)),
        xla.sort(x[:0]),
        *xla.key_value_sort(special, tf.range(tf.size(special))),
        *by(lambda a, b, i, j: a > b, 0),
        *by(lambda a, b, i, j: tf.abs(a) < tf.abs(b)),
        *by(lambda a, b, i, j: (i % 2 > j % 2) | (tf.equal(j % 2, i % 2) & (b > a))),
        *by(lambda a, b, i, j: as_ordered_bits(a) < as_ordered_bits(b)),
    ]


test_xla_computations = cases_test(
    [
        xla_case("reductions", reductions, floats(2, 3, 4)),
        xla_case("extremes", extremes, TIED),
        xla_case("pools", pools, floats(2, 5, 7, 3), ops={"MaxPool": 1, "AveragePool": 1}),
        xla_case("windows", windows, floats(4, 11)),
        xla_case("pool_gradients", pool_gradients, np.nan_to_num(TIED)),
        xla_case(
            "sorts",
            sorts,
            np.nan_to_num(TIED) - 2,
            np.float32([np.nan, 0, np.inf, -0.0, -np.inf, 2, -3]),
        ),
    ]
)


def test_an_argmax_takes_logarithmically_many_steps():
    def argmax(x):
        return xla.variadic_reduce([x, positions_in(x)], [LOWEST, 0], [1], chooses(tf.greater))

    graph = Frozen(compiled(argmax), floats(2, 1000))
    model = convert(graph.save(), *graph.flags)
    assert_same(model(*graph.arrays), graph.expected())
    [loop] = [node for node in model.proto.graph.node if node.op_type == "Loop"]
    [steps] = [each for each in model.proto.graph.initializer if each.name == loop.input[0]]
    assert np.frombuffer(steps.raw_data, np.int64) == [10]


@pytest.mark.parametrize(
    "comparator", [tf.less_equal, tf.not_equal, lambda a, b: a < b + 1, lambda a, b: a - b < 0]
)
def test_a_comparator_that_is_no_order_by_keys_is_refused(comparator):
    graph = Frozen(lambda x: xla.variadic_sort([x], 0, on_scalars(comparator), True), floats(3))
    assert "no strict order" in refusal(4, graph.save(), *graph.flags)


def test_a_reducer_that_is_not_elementwise_is_refused():
    reducer = on_scalars(lambda a, b: tf.reduce_sum(tf.stack([a, b])))
    graph = Frozen(lambda x: xla.reduce(x, 0.0, [0], reducer), floats(3))
    message = refusal(4, graph.save(), *graph.flags)
    assert f"'{reducer.name.decode()}'" in message
    assert "is not elementwise" in message


def test_a_frozen_graph_keeps_its_computations():
    graph = Frozen(lambda x: xla.reduce(x, 0.0, [0], on_scalars(tf.add)), ints([1, 2], np.float32))
    result = run("freeze", graph.save(), *graph.flags, "--output", "frozen.pb")
    assert result.returncode == 0, result.stderr
    assert convert("frozen.pb", *graph.flags)(*graph.arrays) == [3]
