"""The near misses of each rewrite that ONNX Runtime makes when it loads a model."""

import collections

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, ints, positives

X, SQUARE, GAIN, SHIFT = floats(2, 3, 8), floats(8, 8), floats(8), floats(8, seed=1)
IMAGE, KERNEL = floats(2, 6, 6, 8), floats(3, 3, 8, 8)
DOUBLES = SQUARE.astype("f8")


def mean(x, axis=-1, keepdims=True):
    return tf.reduce_mean(x, axis, keepdims)


def rms_norm(x, power=lambda x: x**2, plus=lambda m: m + 1e-3, gain=GAIN, **how):
    return x / tf.sqrt(plus(mean(power(x), **how))) * tf.cast(gain, x.dtype)


def layer_norm(x, center=lambda x: x - mean(x), shift=SHIFT, **how):
    return rms_norm(center(x), **how) + tf.cast(shift, x.dtype)


def as_square(x):
    return x * x


NORM_MISSES = {
    "itself": (X, {}),
    "fourth power": (X, {"power": lambda x: x**4}),
    "as the exponent": (X, {"power": lambda x: 2.0**x}),
    "exponent for each column": (X, {"power": lambda x: x ** np.float32([2, 4] * 4)}),
    "epsilon first": (X / 300, {"plus": lambda m: 1e-8 + m}),
    "epsilon first, as a product": (X / 300, {"plus": lambda m: 1e-8 + m, "power": as_square}),
    "epsilon for each column": (X, {"plus": lambda m: m + positives(8)}),
    "computed epsilon": (X, {"plus": lambda m: m + tf.reduce_max(tf.cast(tf.shape(m), m.dtype))}),
    "epsilon behind idle nodes": (X / 300, {"plus": lambda m: (1e-8 + (m + 0.0)) - 0.0}),
    "dropped axis": (SQUARE, {"keepdims": False}),
    "first axis": (SQUARE, {"axis": 0}),
    "gain that widens": (floats(5, 1), {}),
    "one gain": (X, {"gain": np.float32([3])}),
    "vector": (floats(8), {}),
    "float64": (DOUBLES / 300, {"plus": lambda m: m + 1e-8}),
    "float64, as a product": (DOUBLES, {"power": as_square}),
    "large mean": (np.round(X * 8) / 8 + 1000, {}),
}


def gelu(x, half=0.5, root=2**0.5, one=1.0):
    return x * half * (tf.math.erf(x / root) + one)


def tanh_gelu(x, cube=0.044715, power=3.0):
    return x * 0.5 * (tf.tanh((x + x**power * cube) * (2 / np.pi) ** 0.5) + 1)


def dense(x):
    """Hides the tails of `x`, so that it keeps the spelling which the runtime knows."""
    return tf.tile(x, [1] * (len(x.shape) - 1) + [2]) @ tf.cast(floats(16, 4), x.dtype)


def conv(x):
    return tf.nn.conv2d(x, tf.cast(KERNEL, x.dtype), 1, "SAME")


def padded(x):
    return tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])


def quarters(x, order):
    return tf.concat([x[:, :, row::2, column::2] for row, column in order], 1)


CASES = {
    f"{norm.__name__}: {name}": (lambda x, norm=norm, how=how: norm(x, **how), x)
    for norm in (rms_norm, layer_norm)
    for name, (x, how) in NORM_MISSES.items()
} | {
    "layer_norm: mean first": (lambda x: layer_norm(x, lambda x: mean(x) - x), X),
    "layer_norm: mean without its axis": (
        lambda x: layer_norm(x, lambda x: x - mean(x, keepdims=False)), SQUARE),
    "layer_norm: root as the dividend": (
        lambda x: tf.sqrt(mean((x - mean(x)) ** 2) + 1e-3) / (x - mean(x)) * GAIN + SHIFT, X),
    "layer_norm: of a sum": (lambda x, y: layer_norm(x + y), np.round(X * 8) + 4096, np.round(X)),
    "rms_norm: times a reciprocal": (lambda x: 1 / tf.sqrt(1e-8 + mean(x**2)) * x * GAIN, X / 300),
    "rms_norm: times rsqrt": (lambda x: x * tf.math.rsqrt(1e-8 + mean(x**4)) * GAIN, X / 30),
    "reciprocal: int32": (lambda x, y: tf.truncatediv(1, x) * y, ints([1, -1, 2]), ints([7, 8, 9])),
    "reciprocal: int64": (lambda x: x * x * tf.truncatediv(np.int64([1]), x), np.int64([-1, 3])),
    "reciprocal: with an axis": (lambda x: x * x * (np.float32([1]) / x), floats()),
    "reciprocal: empty constant": (lambda x: (floats(1, 0) / x) * 3, floats(3, 1)),
    "relu: then a clip in float64": (lambda x: tf.nn.relu6(tf.nn.relu(x)), DOUBLES * 5),
    "relu: then a negative clip": (lambda x: tf.clip_by_value(tf.nn.relu(x), -3, -1), X),
    "swish: float64": (lambda x: dense(x * tf.sigmoid(1.1 * x)), DOUBLES),
    "swish: of another value": (lambda x: dense(x * tf.sigmoid(x + 1)), SQUARE),
    "swish: scale with an axis": (lambda x: tf.sigmoid(x * np.float32([2])) * x, floats()),
    "gelu: float64": (lambda x: dense(gelu(x + GAIN)), DOUBLES),
    "gelu: other half": (lambda x: dense(gelu(x, half=0.501)), SQUARE),
    "gelu: other root": (lambda x: dense(gelu(x, root=1.41)), SQUARE),
    "gelu: other one": (lambda x: dense(gelu(x, one=1.01)), SQUARE),
    "gelu: bias that widens": (lambda x: dense(gelu(x + GAIN)), floats(8, 1)),
    "tanh gelu: float64": (lambda x: dense(tanh_gelu(x)), DOUBLES),
    "tanh gelu: other cube": (lambda x: dense(tanh_gelu(x, cube=0.04)), SQUARE),
    "tanh gelu: other power": (lambda x: dense(tanh_gelu(x, power=2.0)), SQUARE),
    "product: float64 scales": (lambda x, y: ((x * 0.1) @ (y / 3)) * 0.7, DOUBLES, DOUBLES),
    "product: scale with axes": (lambda x, y: (x @ y) * np.float32([[[3]]]), SQUARE, SQUARE),
    "product: extreme scales": (
        lambda x, y: (x * 1e-25) @ (y * 1e-25), SQUARE * 1e25, SQUARE * 1e25),
    "product: of one scaled value": (lambda x: (lambda y: y @ y)(x * 3), SQUARE),
    "product: divided into": (lambda x, y: 3 / (x @ y), positives(4, 4), positives(4, 4)),
    "product: integer scales": (lambda x: tf.truncatediv(x, 3) @ x, ints(SQUARE * 9)),
    "product: float64 transposes": (
        lambda x, y: tf.transpose(x) @ tf.transpose(y), DOUBLES, DOUBLES),
    "product: float64 activations": (
        lambda x: [f(x @ (DOUBLES + i) + GAIN) for i, f in enumerate([tf.nn.relu, tf.tanh])],
        DOUBLES),
    "product: bias that widens": (lambda x, y: x @ SQUARE + y, floats(1, 8), SQUARE),
    "product: rows scaled after a reshape": (
        lambda x: tf.reshape(x @ floats(3, 4), [-1, 4, 4]) * floats(4, 1) + positives(4, 1),
        floats(8, 3)),
    "product: rows scaled after a transpose": (
        lambda x: tf.transpose(tf.reshape(x @ SQUARE, [-1, 8, 8]), [1, 0, 2])
        * GAIN[:, None] + SHIFT[:, None], floats(64, 8)),
    "convolution: scale along the width": (lambda x: conv(x) * floats(6, 1) + floats(6, 1), IMAGE),
    "convolution: sum that broadcasts": (
        lambda x, y: tf.nn.relu(conv(x) + GAIN + conv(y)), IMAGE, floats(2, 1, 1, 8)),
    "pool: padded maximum": (lambda x: tf.nn.max_pool2d(padded(x), 3, 1, "VALID"), IMAGE - 9),
    "pool: padded twice": (lambda x: tf.nn.avg_pool2d(padded(x), 4, 1, "SAME"), IMAGE + 9),
    "idle: empty constant": (lambda x: [x + floats(0), x * floats(0)], floats(3, 1)),
    "idle: nearly 1 in float64": (lambda x: -(x**3 * (1 + 1e-8) / (1 - 2e-8)), DOUBLES),
    "idle: nearly 0 in float64": (lambda x: -(x * 3 + 1e-50 - 3e-50), DOUBLES * 1e-50),
    "idle: zero that adds axes": (lambda x: (x + np.float32([[0]])) * 2, floats(3)),
    "casts: rounded, then truncated": (
        lambda x: tf.cast(tf.cast(x, tf.float16), tf.int8) * 2, np.float32([0.99999, 2.9999])),
    "casts: truncated, then wrapped": (
        lambda x: tf.cast(tf.cast(x, tf.int64), tf.int32) + 1, np.float32([2**33 + 1024] * 17)),
    "casts: between a Transpose and a product": (lambda x: [
        tf.cast(tf.transpose(x, [1, 0, 2]), tf.float32) @ SQUARE,
        SQUARE @ tf.cast(tf.transpose(-x, [1, 2, 0]), tf.float32)], X.astype("f2")),
    "casts: the runtime's own, after a Transpose": (
        lambda x: SQUARE[:2, :2].astype("f2") @ tf.transpose(x, [1, 0, 2]), X.astype("f2")),
    "slices: gather of a range that falls from a size": (
        lambda x: tf.gather(x, tf.range(tf.shape(x)[0] - 1, -1, -1)), X),
    "casts: after a Transpose, and an output too": (
        lambda x: (lambda y: [y, SQUARE @ y])(tf.cast(tf.transpose(x), tf.float32)), DOUBLES),
    "inlining: softplus of float16": (tf.nn.softplus, np.float16([-96, 0.5, 12, 96])),
    "products: no terms, for a batch": (lambda x: floats(5, 0) @ x, floats(4, 0, 6)),
    "products: no terms, and a bias": (lambda x: x @ floats(0, 8) + GAIN, floats(2, 2, 0)),
    "products: no terms, broadcast": (lambda x: x @ floats(1, 0, 6), floats(4, 5, 0)),
    "casts: after a Transpose that absorbs a Reshape": (lambda x: tf.cast(tf.reshape(
        tf.transpose(x, [1, 0, 2, 3]), [1, 2, 1, 8]), tf.float32) @ floats(1, 1, 8, 2),
        floats(2, 1, 1, 8).astype("f8")),
    "resize: below a Transpose and a Softmax": (lambda x: (lambda y: [
        tf.transpose(y, [0, 2, 3, 1]), tf.raw_ops.ResizeBilinear(images=y, size=[5, 7])])(
        tf.nn.softmax(tf.transpose(x, [0, 3, 1, 2]), 0)), IMAGE),
    "gelu: its half is read elsewhere": (lambda x: (lambda half: [-half, -(half * (1 + tf.tanh(
        (0.044715 * x**3 + x) * 0.7978846)))])(x * 0.5), X),
    "slices: overlapping": (lambda x: [x[:, :2], x[:, 1:], x[:, 2]], X),
    "slices: with steps": (lambda x: [x[..., 0:4:2], x[..., 4:8:2]], X),
    "slices: gather of a falling range": (
        lambda x, n: tf.gather(x, tf.range(n, -1, -1)), SQUARE, ints(5)),
    "slices: quarters in another order": (
        lambda x: quarters(x, [(0, 0), (1, 0), (0, 1), (1, 1)]), IMAGE),
    "slices: integer quarters": (
        lambda x: quarters(x, [(0, 0), (0, 1), (1, 0), (1, 1)]), ints(IMAGE * 9)),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_near_miss(name):
    function, *arrays = CASES[name]
    expected = Frozen(function, *arrays).expected()
    free_batch = [[None, *x.shape[1:]] if x.ndim else [] for x in arrays]
    for shapes, flags in [
        (None, ["--opset", 15]),
        (None, ["--opset", 18, "--no-optimize"]),
        (free_batch, ["--opset", 11, "--no-optimize"]),
        (free_batch, ["--opset", 23]),
    ]:
        graph = Frozen(function, *arrays, shapes=shapes)
        for results in convert(graph.save(), *graph.flags, *flags).in_each_runtime(*arrays):
            assert_same(results, expected)


def test_a_negative_clip_after_relu_loads_at_a_low_opset():
    graph = Frozen(lambda x: tf.clip_by_value(tf.nn.relu(x), -3, -1), X)
    for results in convert(graph.save(), *graph.flags, "--opset", 10).in_each_runtime(X):
        assert_same(results, graph.expected())


def test_a_transposed_batch_between_layers_loads_with_fp16():
    graph = Frozen(lambda x: tf.transpose(tf.tanh(x @ SQUARE), [1, 0, 2]) @ SQUARE, X)
    for (y,) in convert(graph.save(), *graph.flags, "--fp16").in_each_runtime(X):
        np.testing.assert_allclose(y, graph.expected()[0], atol=0.02)


@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_a_whole_quotient_of_a_product_stays_whole(flags):
    def means(x, y):
        return tf.cast(x @ np.ones((41, 2), "f4") / 41, tf.int32), tf.floor(x @ y / 41)

    arrays = np.arange(200, dtype="f4")[:, None] * np.ones(41, "f4"), np.ones((41, 2), "f4")
    graph = Frozen(means, *arrays)
    for results in convert(graph.save(), *graph.flags, *flags).in_each_runtime(*arrays):
        for got, want in zip(results, means(*map(tf.constant, arrays)), strict=True):
            np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    ("function", "fused_op"),
    [
        (layer_norm, "LayerNormalization"),
        (rms_norm, "SimplifiedLayerNormalization"),
        (lambda x: dense(tf.nn.silu(x)), "QuickGelu"),
        (lambda x: dense(tf.nn.gelu(x)), "Gelu"),
        (lambda x: dense(tf.nn.gelu(x, approximate=True)), "FastGelu"),
    ],
)
def test_the_real_pattern_is_still_fused(function, fused_op):
    graph = Frozen(function, X)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = "rewritten.onnx"
    onnxruntime.InferenceSession(convert(graph.save(), *graph.flags).path, options)
    ops = collections.Counter(node.op_type for node in onnx.load("rewritten.onnx").graph.node)
    assert ops[fused_op] == 1
