"""Group and instance norms become one op, in each layout and spelling."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.fusions import converted, each
from harness.graphs import floats

IMAGE = floats(2, 6, 5, 12)


def keras_norm(groups, axis=-1, shape=IMAGE.shape):
    layer = keras.layers.GroupNormalization(groups, axis)
    layer.build(shape)
    layer.set_weights([floats(shape[axis], seed=seed) for seed in (1, 2)])
    return layer


def standardized(x, axes, variance_axes=None):
    mean = tf.reduce_mean(x, axes, keepdims=True)
    variance = tf.reduce_mean(tf.square(x - mean), variance_axes or axes, keepdims=True)
    return (x - mean) / tf.sqrt(variance + 1e-5)


def by_moments(x):
    mean, variance = tf.nn.moments(x, [1, 2], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, floats(12), floats(12, seed=1), 1e-3)


@pytest.mark.parametrize("free", [(), (0,), (0, 1, 2)])
@pytest.mark.parametrize("opset", [14, 21])
def test_groups_between_convolutions(opset, free):
    norm = keras_norm(4)

    def block(x):
        y = norm(tf.nn.conv2d(x, floats(3, 3, 12, 12), 1, "SAME"))
        return tf.nn.conv2d(tf.nn.relu(y), floats(1, 1, 12, 3), 1, "SAME")

    model = converted(block, IMAGE, opset=opset, free=free)
    assert model.ops["GroupNormalization" if opset == 21 else "InstanceNormalization"] == 1
    assert (model.ops["ReduceMean"], model.ops["Transpose"]) == (0, 2)
    assert model.ops["Reshape"] == (0 if opset == 21 else 2)


@pytest.mark.parametrize(("groups", "axis"), [(1, -1), (3, 1)])
def test_other_groups(groups, axis):
    model = converted(keras_norm(groups, axis), IMAGE, opset=21, free=[0])
    assert model.ops["GroupNormalization"] == 1
    assert model.ops["Mul"] == model.ops["Add"] == 0


@each(
    keras=lambda x: INSTANCE_NORM(x),
    moments=by_moments,
    plain=lambda x: standardized(x, [1, 2]) * floats(1, 1, 12) + 3,
)
def test_instances(function):
    model = converted(function, IMAGE, opset=15, free=[0, 1, 2])
    assert model.ops == {"Transpose": 2, "InstanceNormalization": 1}


INSTANCE_NORM = keras_norm(-1)


@each(
    over_the_batch=lambda x: standardized(x, [0, 1, 2]),
    over_one_axis=lambda x: standardized(x, [1]),
    other_variance=lambda x: standardized(x, [1, 2], [1, 3]),
)
def test_near_misses_stay(function):
    model = converted(function, IMAGE, opset=21)
    assert model.ops["InstanceNormalization"] == model.ops["GroupNormalization"] == 0


def test_a_scale_for_each_pixel_stays_outside():
    model = converted(lambda x: standardized(x, [1, 2]) * floats(5, 1), IMAGE, opset=21)
    assert (model.ops["InstanceNormalization"], model.ops["Mul"]) == (1, 1)


@pytest.mark.parametrize("opset", [15, 21])
def test_a_large_mean_keeps_its_digits(opset):
    norm = keras_norm(4)
    model = converted(norm, IMAGE, opset=opset)
    for [result] in model.in_each_runtime(IMAGE + 300):
        np.testing.assert_allclose(result, norm(IMAGE), atol=1e-3)
