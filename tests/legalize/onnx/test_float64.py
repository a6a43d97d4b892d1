"""The ops that ONNX Runtime lacks in float64 keep all their digits."""

import numpy as np
import tensorflow as tf
from harness.converter import assert_same_digits, convert, refusal
from harness.graphs import Frozen, floats
from harness.op_cases import case, cases_test

SIZES = np.concatenate([np.logspace(-200, -1, 30), np.linspace(0.1, 9, 90), [1, 30, 700]])
SPECIAL = [0, np.inf, -np.inf, np.nan]
NUMBERS = np.concatenate([SIZES, -SIZES, SPECIAL])
HUGE = np.concatenate([NUMBERS, [1e10, 1e200, -1e200]])
NEAR_ONE = np.concatenate([HUGE, 1 + np.logspace(-15, -1, 9), 1 - np.logspace(-15, -1, 9)])


def doubles(*shape):
    return floats(*shape, dtype="f8")


def function(name, x):
    return case(name, getattr(tf.math, name), x, assert_same=assert_same_digits)


def transposed(strides, padding, size):
    def run(x):
        shape = tf.concat([tf.shape(x)[:1], [size, size, 2]], 0)
        return tf.nn.conv2d_transpose(x, doubles(3, 3, 2, 4), shape, strides, padding)

    return run


IMAGE = doubles(2, 7, 6, 4)

test = cases_test([
    *[function(name, NUMBERS) for name in ["cos", "tan", "cosh", "sinh"]],
    *[function(name, HUGE) for name in ["atan", "asinh", "softplus", "softsign"]],
    *[function(name, NEAR_ONE) for name in ["asin", "acos", "atanh", "acosh"]],
    function("erf", NUMBERS[~np.isinf(NUMBERS)]),  # TensorFlow's is NaN at infinity.
    case("rectifiers", lambda x: [tf.nn.elu(x), tf.nn.selu(x), tf.nn.leaky_relu(x)], doubles(40)),
    case("convolution", lambda x: tf.nn.conv2d(x, doubles(3, 2, 4, 5), 1, "SAME") + doubles(5),
         IMAGE, fixed=[[3]]),
    case("strided", lambda x: tf.nn.conv2d(x, doubles(3, 3, 4, 5), 2, "SAME"), IMAGE, fixed=[[3]]),
    case("dilated", lambda x, w: tf.nn.conv2d(x, w, 1, "VALID", dilations=2),
         IMAGE, doubles(2, 3, 4, 5), fixed=[[3], [0, 1, 2, 3]]),
    case("depthwise", lambda x: tf.nn.depthwise_conv2d(x, doubles(3, 3, 4, 2), [1] * 4, "SAME"),
         IMAGE, fixed=[[3]]),
    case("of sequences", lambda x: tf.nn.conv1d(x, doubles(3, 4, 2), 2, "VALID"), IMAGE[0],
         fixed=[[2]]),
    case("of volumes", lambda x: tf.nn.conv3d(x, doubles(2, 2, 2, 4, 3), [1] * 5, "SAME"),
         IMAGE[None], fixed=[[4]]),
    case("of no images", lambda x: tf.nn.conv2d(x, doubles(3, 3, 4, 5), 1, "SAME"), IMAGE[:0],
         fixed=[[1, 2, 3]]),
    case("transposed", transposed(2, "SAME", 8), doubles(2, 4, 4, 4), fixed=[[3]]),
    case("transposed, with a rest", transposed(3, "VALID", 14), doubles(2, 4, 4, 4), fixed=[[3]]),
    case("average", lambda x: [tf.nn.avg_pool2d(x, 3, 2, p) for p in ("SAME", "VALID")], IMAGE),
    case("nearest", lambda x: tf.image.resize(x, [14, 12], "nearest"), IMAGE),
    case("where", tf.where, np.float64([0, 1e-300, 0, -2])),
])  # fmt: skip


def test_float32_only_on_request():
    graph = Frozen(tf.nn.elu, doubles(9))
    flags = [graph.save(), *graph.flags, "--opset", 8]
    assert "--opset 9" in refusal(4, *flags)
    model = convert(*flags, "--allow-float32")
    assert model.ops == {"Cast": 2, "Elu": 1}
    assert "computed in float32" in model.messages
    np.testing.assert_allclose(model(*graph.arrays), graph.expected(), rtol=1e-5)
