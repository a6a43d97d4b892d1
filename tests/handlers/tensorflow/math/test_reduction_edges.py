import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test, convert_at_or_above

# ONNX Runtime misorders these when it compares several at once.
HIGH_BITS = [[2**31 + 5, 3, 7, 2**31 + 1, 9, 9, 9, 9, 9]]


def norm(x, axis, keepdims=False):
    return tf.raw_ops.EuclideanNorm(input=x, axis=axis, keep_dims=keepdims)


def along(x, axes):
    reductions = (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_prod, norm)
    return [reduce(x, axes, keepdims) for reduce in reductions for keepdims in (False, True)]


def extremes(*xs):
    return [[tf.reduce_max(x, -1), tf.reduce_min(x, 1, True), tf.reduce_min(x)] for x in xs]


test_reduction_edges = cases_test([
    case("norms", lambda x: [norm(x, [0, -1]), norm(x, 1, True), norm(x, ints([]))],
         floats(2, 3, 4), needs=(7, 7)),
    case("integer norms", lambda x: norm(x, 1), ints([[-1, 2, 7], [3000, 4000, 0]])),
    case("run-time axes", along, floats(2, 1, 3, 4), ints([-1, 0])),
    case("run-time axes of nothing", along, floats(2, 0), ints([-1])),
    case("no run-time axes of nothing", along, floats(1, 0), ints([])),
    case("wide integers", extremes, ints(HIGH_BITS, np.uint32),
         ints(HIGH_BITS, np.int64) + ints([[0], [2**60], [-(2**63)]], np.int64),
         ints([[2**63 + 1, 2**63, 5]], np.uint64)),
    case("no integers", extremes,
         *(ints([[], []], dtype) for dtype in (np.int8, np.uint16, np.int32, np.int64, np.uint64))),
])  # fmt: skip


@pytest.mark.parametrize("opset", [11, 13, 18])
@pytest.mark.parametrize("x", [floats(0, 3, 2, 4), floats(5, 3, 2, 4)])
def test_last_axes_with_an_unknown_rank(x, opset):
    graph = Frozen(lambda x: [tf.reduce_sum(x, -1), tf.reduce_max(x, [-1, -3])], x, shapes=[None])
    graph.save()
    for results in convert_at_or_above(graph, opset).in_each_runtime(x):
        assert_same(results, graph.expected())
