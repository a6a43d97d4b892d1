"""The eight-bit ops of TensorFlow 1, whose levels must be exactly TensorFlow's."""

import numpy as np
import tensorflow as tf
from harness.converter import assert_same
from harness.op_cases import case, cases_test

raw = tf.raw_ops
# Ranges around 0, above it and below it.
RANGES = np.float32([[-1.3, 2.9], [0.7, 7.1], [-5.3, -1.1]])
WINDOW = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1]}


def levels(*shape, low=0, high=256, dtype=np.uint8):
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def quantized(x):
    """Bytes or int32 as the quantized type that has the same numbers."""
    if isinstance(x, np.ndarray):
        return tf.constant(x, tf.quint8 if x.dtype == np.uint8 else tf.qint32)
    return tf.bitcast(x, tf.quint8 if x.dtype == tf.uint8 else tf.qint32)


def pairs_of(ranges):
    """Some ranges are constants, and some come from an input."""
    given = [tf.unstack(row, 2) for row in tf.unstack(ranges, 3)]
    return [(given[0], RANGES[0]), (given[1], given[2]), (RANGES[2], RANGES[1])]


def call(op, *inputs, **attributes):
    names = [arg.name for arg in tf.Graph().op_def_for_type(op).input_arg]
    return getattr(raw, op)(**dict(zip(names, inputs)), **attributes)


def convolutions(x, ranges):
    x = quantized(x)
    windows = [(3, 2, "SAME"), (2, 5, "VALID"), (1, 1, "SAME"), (1, 4, "SAME")]
    results = []
    for i, (size, stride, padding) in enumerate(windows):
        weights = quantized(levels(size, size, 3, 4))
        for a, b in pairs_of(ranges)[: 1 if i else 3]:
            results += call("QuantizedConv2D", x, weights, *a, *b, padding=padding,
                            strides=[1, stride, stride, 1])  # fmt: skip
    return results


def products(x, y, ranges):
    x, y = quantized(x), quantized(y)
    full = quantized(np.full((64, 2), 255, np.uint8))
    results = [call("QuantizedMatMul", x, full, 0.0, 1.0, 0.0, 1.0)]
    for i, (a, b) in enumerate(pairs_of(ranges)):
        results += [
            call("QuantizedMatMul", x, y, *a, *b, transpose_a=i == 1, transpose_b=i != 1),
            call("QuantizedMul", x, y, *a, *b),
        ]
    return results


def sums(x, row, ranges):
    single, x, row = quantized(row[0]), quantized(x), quantized(row)
    results = []
    for (a, b), terms in zip(pairs_of(ranges), [(x, row), (single, x), (x, single)]):
        results += [
            call("QuantizedBiasAdd", x, row, *a, *b, out_type=tf.qint32),
            call("QuantizedAdd", *terms, *a, *b),
            call("QuantizedConcat", 1, [x, x], [a[0], b[0]], [a[1], b[1]]),
        ]
    return results


def narrowed(x, high):
    x = quantized(x)
    return [
        call("RequantizationRange", x, -high, high),
        call("QuantizeDownAndShrinkRange", x, -high, high, out_type=tf.quint8),
        call("Requantize", x, -high, high, -0.4, high / 3e4, out_type=tf.quint8),
        call("Requantize", x, -9e3, 9001.0, 0.0, 0.0, out_type=tf.quint8),
        call("QuantizedRelu6", x, -high * 9, high * 9, out_type=tf.qint32),
        call("QuantizedConcat", 0, [x, x], [-high, -3.0], [high, 5e4]),
    ]


def layers(x, ends):
    x, ends = quantized(x), tf.unstack(ends, 2)
    statistics = []
    for i, bounds in enumerate([(-1.0, 1.0), (0.1, 3.0), (-2.0, 0.5), (-1.0, 2.0)]):
        statistics += [quantized(levels(4, 3)[i]), *bounds]
    return [
        call("QuantizedRelu", x, *ends),
        call("QuantizedRelu6", x, -3.0, 9.0),
        call("QuantizedReshape", x, [-1, 3], *ends),
        call("QuantizedMaxPool", x, *ends, padding="SAME", **WINDOW),
        [call("QuantizedBatchNormWithGlobalNormalization", x, *ends, *statistics,
              out_type=tf.qint32, variance_epsilon=0.01, scale_after_normalization=scales)
         for scales in (True, False)],
    ]  # fmt: skip


def averages(x):
    x = quantized(x)
    return [
        call("QuantizedAvgPool", x, 0.0, 1.0, padding=p, **WINDOW)[0] for p in ("SAME", "VALID")
    ]


def truncated_averages(x):
    """As TensorFlow's own kernel has them. oneDNN replaces it on some CPUs, and rounds."""
    x = tf.cast(x, tf.float32) + 0.01
    return [tf.cast(tf.nn.avg_pool2d(x, padding=p, **WINDOW), tf.uint8) for p in ("SAME", "VALID")]


def resized(x, wide, size):
    x, wide, real = quantized(x), quantized(wide), tf.cast(x, tf.float32)
    return [
        call("QuantizedResizeBilinear", x, size, 0.0, 1.0),
        call("QuantizedResizeBilinear", x, [3, 20], 0.0, 1.0, half_pixel_centers=True),
        call("QuantizedResizeBilinear", wide, size, 0.0, 1.0, align_corners=True),
        call("QuantizedResizeBilinear", wide, [3, 4], 0.0, 1.0),
        call("QuantizedResizeBilinear", real, size, 0.0, 1.0),
    ]


def instance_norms(x):
    given = {"output_range_given": True, "given_y_min": -1.0, "given_y_max": -0.9}
    return [
        call("QuantizedInstanceNorm", quantized(x), -1.0, 3.0, **options)
        for options in ({}, {**given, "min_separation": 2.0})
    ]


def assert_within_a_level(results, expected):
    for got, want in zip(results, expected, strict=True):
        if want.dtype == np.uint8:
            assert np.abs(got.astype(int) - want).max() <= 1 and (got != want).mean() < 0.01
        else:
            assert_same([got], [want])


IMAGES = levels(2, 10, 8, 3)
SUMS = levels(2, 3, 4, 50, low=-60_000, high=90_000, dtype=np.int32)

test_eight_bit_ops = cases_test([
    case("convolutions", convolutions, IMAGES, RANGES),
    case("products", products, np.maximum(levels(5, 64), 200), levels(5, 64), RANGES),
    case("sums", sums, levels(9, 30), levels(30), RANGES),
    case("narrowed", narrowed, SUMS, np.float32(31234.5)),
    case("layers", layers, IMAGES, RANGES[0]),
    case("averages", averages, IMAGES, reference=truncated_averages),
    case("resized", resized, IMAGES, SUMS, np.int32([13, 5])),
    case("instance norms", instance_norms, IMAGES, assert_same=assert_within_a_level),
])  # fmt: skip
