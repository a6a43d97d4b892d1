"""Pools whose window is an input or random, and the convolution of any rank."""

import numpy as np
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
X = floats(2, 9, 7, 4)


def pooled(x, window, strides, padding="SAME"):
    return raw.MaxPoolV2(input=x, ksize=window, strides=strides, padding=padding)


def pools(x, window, strides, radius):
    return [
        pooled(x, window, strides, "VALID"),
        pooled(tf.cast(x * 100, tf.int32), window, strides),
        pooled(x, [1, 2 * radius + 1, 2 * radius + 1, 1], [1] * 4),
        pooled(x[:0], window, [1, 2, 2, 1]),
    ]


def convolutions(x):
    return [
        raw.Conv(input=x[0], filter=floats(2, 3, 4, 6), strides=[1, 2, 1, 1], padding="SAME"),
        raw.Conv(input=x, filter=floats(2, 2, 4, 3), strides=[1] * 4, padding="EXPLICIT",
                 explicit_paddings=[0, 0, 1, 2, 0, 1, 0, 0], dilations=[1, 2, 1, 1], batch_dims=2),
        raw.Conv(input=x, filter=floats(2, 2, 2, 4, 3), strides=[1] * 5, padding="VALID"),
    ]  # fmt: skip


def fractional_pools(x):
    return [
        pool(x, [1, 1.44, 2.5, 1], pseudo_random=shifted, overlapping=overlapping, seed=7)
        for pool, shifted, overlapping in [
            (tf.nn.fractional_max_pool, False, True),
            (tf.nn.fractional_avg_pool, True, True),
            (tf.nn.fractional_avg_pool, False, False),
        ]
    ]


test_windows = cases_test([
    case("pools", pools, X, ints([1, 3, 6, 1]), ints([1, 2, 1, 1]), ints(2)),
    case("fractional pools", fractional_pools, floats(2, 20, 13, 2)),
    case("unseeded", lambda x: tf.nn.fractional_max_pool(x, [1, 1.44, 2.5, 1]), X, draws=100),
    case("groups", lambda x: raw.Conv(input=x, filter=floats(2, 3, 2, 6), strides=[1] * 4,
                                      padding="SAME", groups=2),
         X, reference=lambda x: tf.nn.conv2d(x, floats(2, 3, 2, 6), 1, "SAME")),
    case("convolutions", convolutions, floats(2, 3, 5, 6, 4)),
])  # fmt: skip


def test_one_model_takes_any_window():
    graph = Frozen(pooled, X, ints([1] * 4), ints([1] * 4))
    model = convert(graph.save(), *graph.flags)
    settings = [([1, k, k // 2 + 1, 1], [1, s, s + 1, 1]) for k in (1, 4, 13, 50) for s in (1, 3)]
    for window, strides in [*settings, ([1, 1, 1, 2], [1, 1, 1, 2])]:
        arrays = X, np.int32(window), np.int32(strides)
        assert_same(model(*arrays), graph.expected(*arrays))
