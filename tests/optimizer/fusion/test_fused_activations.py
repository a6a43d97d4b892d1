import collections
import math

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.converter import convert
from harness.fusions import converted, each, frozen_flags
from harness.graphs import floats

X = np.concatenate([floats(6, 4) * 3, np.float32([[np.nan, np.inf, -np.inf, 0]])])
FINITE = np.where(np.isinf(X), 1, X)
SLOPES = np.float32([-1, 2, 0, 0.3])
ROOT_2, TANH_SCALE = math.sqrt(2), math.sqrt(2 / math.pi)
erf, relu, relu6 = tf.math.erf, tf.nn.relu, tf.nn.relu6


def ops_of(function, opset=20):
    return converted(function, X, opset=opset, free=[0]).ops


def ops_in_front_of_a_layer(function, opset):
    """As an output, a Gelu would keep the digits of its tail, which the one op does not."""
    x, weights = floats(3, 16) * 3, floats(16, 16)
    special = np.where(np.eye(3, 16), np.float32([[np.nan], [0], [1e9]]), x)
    model = converted(lambda x: function(x) @ weights, x, opset=opset, also=[[special]])
    return model.ops - collections.Counter(["MatMul"])


@each(
    tensorflow=tf.nn.gelu,
    keras2=tf_keras.activations.gelu,
    keras3=keras.activations.gelu,
    older_tensorflow=lambda x: 0.5 * x * (1 + erf(x / ROOT_2)),
    bert=lambda x: x * (0.5 * (1 + erf(x / tf.sqrt(2.0)))),
    halved_last=lambda x: (erf(x * (1 / ROOT_2)) + 1) * x / 2,
)
def test_exact_gelu(function):
    assert ops_in_front_of_a_layer(function, 20) == {"Gelu": 1}
    assert ops_in_front_of_a_layer(function, 15) == {"Div": 1, "Erf": 1, "Add": 1, "Mul": 2}


@each(
    tensorflow=lambda x: tf.nn.gelu(x, True),
    keras3=lambda x: keras.activations.gelu(x, True),
    bert=lambda x: x * (0.5 * (1 + tf.tanh(TANH_SCALE * (x + 0.044715 * x**3)))),
    gpt2=lambda x: 0.5 * x * (1 + tf.tanh(TANH_SCALE * (x + 0.044715 * tf.pow(x, 3)))),
    factored=lambda x: 0.5 * x * (1 + tf.tanh(x * 0.7978845608 * (1 + 0.044715 * x * x))),
)
def test_tanh_gelu(function):
    assert ops_in_front_of_a_layer(function, 20) == {"Gelu": 1}
    assert ops_in_front_of_a_layer(function, 15) == {"Pow": 1, "Tanh": 1, "Add": 2, "Mul": 4}


@each(
    keras2=tf_keras.activations.hard_sigmoid,
    keras3=keras.activations.hard_sigmoid,
    mobilenet=lambda x: tf_keras.layers.ReLU(6.0)(x + 3.0) * (1 / 6),
    divided=lambda x: relu6(x + 3) / 6,
)
def test_hard_sigmoid(function):
    assert ops_of(function, 7) == {"HardSigmoid": 1}


@each(
    keras3=keras.activations.hard_swish,
    mobilenet=lambda x: x * (relu6(x + 3) * (1 / 6)),
    slim=lambda x: x * relu6(x + np.float32(3)) * np.float32(1 / 6),
)
def test_hard_swish(function):
    assert ops_of(function, 13) == {"HardSigmoid": 1, "Mul": 1}
    assert ops_of(function, 14) == ops_of(function, 22) == {"HardSwish": 1}


@each(
    tensorflow=tf.nn.leaky_relu,
    keras2=tf_keras.layers.LeakyReLU(0.1),
    keras3=keras.layers.LeakyReLU(0.1),
    keras2_relu=tf_keras.layers.ReLU(negative_slope=0.1),
    keras3_relu=keras.layers.ReLU(negative_slope=0.1),
    maximum=lambda x: tf.maximum(0.2 * x, x),
    two_relus=lambda x: relu(x) - 0.2 * relu(-x),
    two_halves=lambda x: 3 * tf.minimum(x, 0) + tf.maximum(0.0, x),
    where_positive=lambda x: tf.where(x > 0, x, x * 0.2),
    where_negative=lambda x: tf.where(x < 0, x / 5, x),
    equal_slopes=lambda x: relu(x) + np.full(4, -0.25, "f") * relu(-x),
)
def test_leaky_relu(function):
    assert ops_of(function) == {"LeakyRelu": 1}


@each(
    mean_with_abs=lambda x: 0.6 * x + 0.4 * tf.abs(x),
    less_abs=lambda x: relu(x) + 0.2 * (x - tf.abs(x)) / 2,
)
def test_leaky_relu_with_abs(function):
    assert converted(function, FINITE, opset=7, free=[0]).ops == {"LeakyRelu": 1}


def prelu_layer(library, slopes, shape=X.shape, **options):
    layer = library.layers.PReLU(**options)
    layer.build(shape)
    layer.set_weights([np.float32(slopes)])
    return layer


@each(
    keras2=prelu_layer(tf_keras, SLOPES),
    keras3=prelu_layer(keras, SLOPES),
    two_halves=lambda x: tf.maximum(0.0, x) + SLOPES * tf.minimum(0.0, x),
    two_relus=lambda x: relu(x) - SLOPES * relu(-x),
    less_abs=lambda x: relu(x) + SLOPES * (x - tf.abs(x)) * 0.5,
    maximum=lambda x: tf.maximum(x, x * np.minimum(SLOPES, 1)),
    where=lambda x: tf.where(x > 0, x, SLOPES * x),
)
@pytest.mark.parametrize("opset", [7, 20])
def test_prelu(function, opset):
    assert converted(function, FINITE, opset=opset, free=[0]).ops == {"PRelu": 1}


@pytest.mark.parametrize("library", [keras, tf_keras])
@pytest.mark.parametrize("slopes", [(1, 1, 4), (5, 6, 4)])
def test_prelu_stays_channels_first(library, slopes):
    shared_axes = [1, 2] if slopes[0] == 1 else None
    layer = prelu_layer(library, floats(*slopes), (2, 5, 6, 4), shared_axes=shared_axes)

    def block(x):
        x = layer(tf.nn.conv2d(x, floats(3, 3, 3, 4), 1, "SAME"))
        return tf.nn.conv2d(x, floats(1, 1, 4, 2), 1, "SAME")

    ops = converted(block, floats(2, 5, 6, 3), opset=15, free=[0]).ops
    assert ops == {"Transpose": 2, "Conv": 2, "PRelu": 1}


@each(
    by_value=lambda x: tf.clip_by_value(x, -1, 2),
    raw=lambda x: tf.raw_ops.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=2.0),
    keras2=tf_keras.layers.ReLU(2.0),
    keras3=keras.layers.ReLU(2.0),
    keras3_clip=lambda x: keras.ops.clip(x, -1, 2),
    relu6=relu6,
    by_hand=lambda x: tf.minimum(tf.maximum(x, 0), 6),
)
def test_clip(function):
    assert ops_of(function) == {"Clip": 1}


@each(
    gelu_scale=lambda x: 0.5 * x * (1 + erf(x / 1.414)),
    gelu_sign=lambda x: 0.5 * x * (1 - erf(x / ROOT_2)),
    gelu_other_factor=lambda x: 0.5 * tf.abs(x) * (1 + erf(x / ROOT_2)),
    gelu_cube=lambda x: 0.5 * x * (1 + tf.tanh(TANH_SCALE * (x + 0.0447 * x**3))),
    gelu_square=lambda x: 0.5 * x * (1 + tf.tanh(TANH_SCALE * (x + 0.044715 * x**2))),
    gelu_more_axes=lambda x: np.float32([[[0.5]]]) * x * (1 + erf(x / ROOT_2)),
    sigmoid_height=lambda x: relu6(x + 3) * 0.1667,
    sigmoid_floor=lambda x: tf.clip_by_value(x + 3, 1, 6) / 6,
    steep_maximum=lambda x: tf.maximum(x, 2 * x),
    one_steep_slope=lambda x: tf.maximum(x, np.float32([0.1, 0.2, 0.3, 2]) * x),
    slopes_with_more_axes=lambda x: relu(x) - np.float32([[[1]], [[2]]]) * relu(-x),
    steep_mean_with_abs=lambda x: 0.6 * x + 0.5 * tf.abs(x),
    shifted_where=lambda x: tf.where(x > 1, x, x * 0.2),
    swapped_where=lambda x: tf.where(x < 0, x, x * 0.2),
    other_half=lambda x: relu(x) - 0.2 * relu(1 - x),
    crossed_bounds=lambda x: tf.minimum(tf.maximum(x, 2), 1),
)
def test_near_misses(function):
    assert not {"Gelu", "HardSigmoid", "LeakyRelu", "PRelu"} & set(ops_of(function))


def test_float64_keeps_its_constants():
    assert converted(lambda x: relu6(x + 3) / 6, X.astype("d"), opset=20).ops["HardSigmoid"] == 0


@pytest.mark.parametrize("free", [(), (0, 1, 2)])
def test_squeeze_and_excite_block_stays_channels_first(free):
    def block(x):
        x = tf.nn.gelu(tf.nn.conv2d(x, floats(3, 3, 3, 4), 1, "SAME"))
        gate = tf.nn.conv2d(tf.reduce_mean(x, [1, 2], keepdims=True), floats(1, 1, 4, 4), 1, "SAME")
        x = tf.nn.conv2d(x * relu6(gate + 3) / 6, floats(1, 1, 4, 2), 1, "SAME")
        return tf.reduce_mean(x, [1, 2])

    ops = converted(block, floats(2, 5, 6, 3), opset=20, free=free).ops
    assert (ops["Transpose"], ops["GlobalAveragePool"], ops["HardSigmoid"]) == (1, 2, 1)


def test_verbose_says_why_a_near_miss_is_not_fused():
    def almost_gelu(x):
        return tf.multiply(0.5 * x, 1 + tf.tanh(TANH_SCALE * (x + 0.04 * x**3)), name="almost")

    _, flags = frozen_flags(almost_gelu, [X], free=[])
    reason = "fuse-gelu: not fused at almost: the cubic coefficient is 0.04, not 0.044715"
    messages = convert(*flags, "-v").messages
    assert reason in messages
    assert messages.count("not fused") == 1
    assert "not fused" not in convert(*flags).messages
