"""Sums and products of integers are exact, and wrap as TensorFlow's do."""

import numpy as np
import tensorflow as tf
from harness.fusions import converted, each
from harness.graphs import ints
from harness.op_cases import case, cases_test


def odd(dtype, *shape):
    """From the whole range. Odd factors never multiply to 0."""
    limits = np.iinfo(dtype)
    return np.random.default_rng(0).integers(limits.min, limits.max, shape, dtype) | dtype(1)


def reductions(reduce):
    return lambda x: [reduce(x), reduce(x, -1), reduce(x, [0, 2], True), reduce(x, keepdims=True)]


test = cases_test([
    *[case(f"{reduce.__name__} of {dtype.__name__}", reductions(reduce), odd(dtype, 3, 1, 21))
      for reduce in (tf.reduce_sum, tf.reduce_prod)
      for dtype in (np.int8, np.uint16, np.int32, np.uint32, np.int64, np.uint64)],
    case("product at a low opset", lambda x: tf.reduce_prod(x, 1), odd(np.int64, 2, 3),
         needs=(7, 13)),
    case("product of none", reductions(tf.reduce_prod), odd(np.int64, 2, 3, 0)),
    case("axes at run time", lambda x, axes: [tf.reduce_sum(x, axes), tf.reduce_prod(x, axes)],
         odd(np.int64, 3, 4, 5), ints([-1, 0]), fixed=[[], [0]]),
    case("mean", lambda x: tf.reduce_mean(x, 1), odd(np.int64, 3, 4) // 8),
    case("masked id", lambda x, m: tf.reduce_sum(x * tf.cast(m, tf.int64), 1),
         odd(np.int64, 3, 3), np.eye(3, dtype=bool)),
    case("einsum", lambda x: [tf.einsum(e, x, x) for e in ("ab,bc->c", "ab,cd->a", "ab,bc->ac")],
         odd(np.int64, 3, 3)),
    case("trace", lambda x: [tf.einsum("aa->", x), tf.linalg.trace(x)], odd(np.int64, 3, 3)),
    case("segments", lambda x: tf.math.unsorted_segment_sum(x, [0, 1, 0], 2), odd(np.int64, 3, 2),
         fixed=[[0]], needs=(16, 16)),
    case("bits", lambda x, y: [x & y, x | y, x ^ y], odd(np.int64, 9), -np.arange(9)),
])  # fmt: skip


@each(
    mask=lambda x: tf.reduce_sum(tf.cast(x > 0, tf.int32), 1),
    sizes=lambda x: tf.reduce_prod(tf.shape(x)) + tf.reduce_sum(tf.shape(x)),
)
def test_small_terms_need_no_pieces(function):
    model = converted(function, odd(np.int32, 3, 4), opset=15, free=[0, 1])
    assert (model.ops["ReduceSum"], model.ops["Div"], model.ops["Loop"]) == (1, 0, 0)
