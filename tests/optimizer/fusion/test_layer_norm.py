import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from benchmarking.weights import with_lively_weights
from harness.fusions import converted, each
from harness.graphs import floats

X, GAMMA, BETA = floats(2, 3, 8), floats(8), floats(8, seed=1)
SIGNS = np.sign(floats(8, 8))


def layer(library, **options):
    norm = library.layers.LayerNormalization(**options)
    norm.build(X.shape)
    return with_lively_weights(norm)


def mean(x, axis=-1):
    return tf.reduce_mean(x, axis, keepdims=True)


def variance(x, axis=-1):
    return mean(tf.square(x - mean(x, axis)), axis)


def moments(x, shift=BETA, scale=GAMMA):
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, [2], keepdims=True), shift, scale, 1e-5)


def by_hand(x):
    return (x - mean(x)) * tf.math.rsqrt(variance(x) + 1e-5) * GAMMA + BETA


def with_special_rows():
    x = X.copy()
    x[0, :, 1] = [np.nan, np.inf, -np.inf]
    return x


@pytest.mark.parametrize("free", [(), (0, 1)])
@each(
    keras2=layer(tf_keras),
    keras2_unfused=layer(tf_keras, epsilon=1e-12),
    keras2_no_shift=layer(tf_keras, center=False),
    keras2_bare=layer(tf_keras, center=False, scale=False),
    keras3=layer(keras),
    keras3_bare=layer(keras, center=False, scale=False),
    moments=moments,
    moments_bare=lambda x: moments(x, None, None),
    by_hand=by_hand,
    divided=lambda x: GAMMA * (x - mean(x)) / tf.sqrt(1e-5 + variance(x)) + BETA,
    powers=lambda x: (x - mean(x)) / (mean((x - mean(x)) ** 2) + 1e-5) ** 0.5,
    mean_of_squares=lambda x: (x - mean(x)) * (mean(x * x) - mean(x) ** 2 + 1e-5) ** -0.5,
)
def test_spellings(function, free):
    weights = floats(8, 8)
    model = converted(lambda x: function(x @ weights), X, opset=17, free=free)
    assert model.ops == {"MatMul": 1, "LayerNormalization": 1}
    converted(function, X, opset=17, free=free, also=[[with_special_rows()]])


@each(keras2=layer(tf_keras, axis=[1, 2]), keras3=layer(keras, axis=[1, 2]))
def test_two_axes(function):
    assert converted(function, X, opset=17, free=[0]).ops["LayerNormalization"] == 1


@pytest.mark.parametrize("opset", [7, 15])
def test_short_form_before_opset_17(opset):
    model = converted(layer(tf_keras), X, opset=opset, free=[0, 1], also=[[with_special_rows()]])
    assert (model.ops.total(), model.ops["Reshape"]) == (11, 0)
    norm = layer(tf_keras)
    after_weights = converted(lambda x: norm(x @ floats(8, 8)), X, opset=opset)
    assert after_weights.ops.total() == 10


def test_mixed_precision():
    model = converted(layer(tf_keras, dtype="mixed_float16"), X.astype("f2"), opset=17, free=[0])
    assert (model.ops["LayerNormalization"], model.ops["Reshape"]) == (1, 0)


@pytest.mark.parametrize("opset", [15, 17])
@each(
    plain=by_hand,
    large_bias=lambda x: by_hand((x - 1000) @ SIGNS + 1024),
    residual=lambda x: by_hand(x + (x - 1000) @ SIGNS),
    weights_that_keep_the_mean=lambda x: by_hand(x @ np.eye(8, dtype="f")),
    table_of_readings=lambda x: by_hand(tf.gather(np.round(X[0]) + 1000, tf.argmax(x[:, :, 0], 1))),
    transposed=lambda x: by_hand(tf.transpose(tf.tile(x[0], [3, 1])[:8] @ np.float32(SIGNS))),
)
def test_keeps_its_digits_where_the_mean_is_large(function, opset):
    eighths = np.round(X * 8) / 8
    converted(function, eighths + 1000, opset=opset, also=[[np.full_like(X, 1234.5)]])


def test_scale_for_each_row_stays_outside():
    model = converted(lambda x: moments(x, floats(3, 1), floats(3, 8)), X, opset=17)
    assert (model.ops["LayerNormalization"], model.ops["Mul"], model.ops["Add"]) == (1, 1, 1)


def scaled_batch_norm(x):
    rows = tf.reshape(x, [1, 6, 8, 1])
    y = tf.compat.v1.nn.fused_batch_norm(rows, floats(6), tf.zeros(6), data_format="NCHW")[0]
    return tf.reshape(y, X.shape)


@each(
    middle_axis=layer(keras, axis=1),
    other_axes=lambda x: (x - mean(x)) / tf.sqrt(variance(x, [1, 2]) + 1e-5),
    other_tensor=lambda x: (x - mean(x)) / tf.sqrt(variance(x * x) + 1e-5),
    not_centered=lambda x: x / tf.sqrt(variance(x) + 1e-5),
    root_mean_square=lambda x: (x - mean(x)) / tf.sqrt(mean(x * x) + 1e-5),
    epsilon_outside=lambda x: (x - mean(x)) / (tf.sqrt(variance(x)) + 0.1),
    multiplied=lambda x: (x - mean(x)) * tf.sqrt(variance(x) + 1e-5),
    mean_added=lambda x: tf.nn.batch_normalization(x, -mean(x), variance(x), BETA, GAMMA, 1e-5),
    scaled_batch_norm=scaled_batch_norm,
)
def test_near_misses(function):
    assert converted(function, X, opset=17).ops["LayerNormalization"] == 0
