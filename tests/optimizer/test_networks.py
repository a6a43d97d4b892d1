"""Whole networks: the results are TensorFlow's, and the model is lean."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf
from benchmarking.weights import with_lively_weights
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, positives, save
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def test_frozen_resnet50():
    network = with_lively_weights(keras.applications.ResNet50(weights=None))
    function = tf.function(lambda x: network(x, training=False))
    frozen = convert_variables_to_constants_v2(
        function.get_concrete_function(tf.TensorSpec([None, 224, 224, 3]))
    )
    model = convert(save(frozen.graph.as_graph_def()))
    images = floats(2, 224, 224, 3)
    expected = function(images).numpy()
    assert not np.allclose(expected[0], expected[1])
    assert_same(model(images), [expected])
    assert (model.ops["Conv"], model.ops["Transpose"], model.ops["Mul"]) == (53, 1, 0)


def test_written_out_batch_norm_and_flatten_leave_no_trace():
    def network(x):
        x = tf.nn.conv2d(
            tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), floats(3, 3, 3, 4), 1, "VALID"
        )
        x = tf.nn.batch_normalization(
            x, floats(4), positives(4), floats(4, seed=1), positives(4), 0.1
        )
        x = tf.nn.max_pool2d(tf.nn.relu(x), 2, 2, "VALID")
        return tf.reshape(x, [tf.shape(x)[0], -1]) @ floats(48, 5) + floats(5)

    graph = Frozen(network, floats(2, 8, 6, 3), shapes=[[None, 8, 6, 3]])
    model = convert(graph.save(), "--inputs-as-nchw", "x0")
    assert list(model.ops.elements()) == ["Conv", "Relu", "MaxPool", "Reshape", "Gemm"]
    assert_same(model(graph.arrays[0].transpose(0, 3, 1, 2).copy()), graph.expected())


def random_step(choose, x, earlier):
    """One op on an image that a pass may change. The number of channels is always known."""
    channels = x.shape[-1]
    weights = floats(choose.randint(1, 3), choose.randint(1, 3), channels, choose.randint(1, 4))
    axis = choose.randint(1, 3)
    margins = [
        [0, 0],
        [choose.randint(0, 2), 1],
        [0, choose.randint(0, 2)],
        [choose.randint(0, 1), 0],
    ]
    steps = [
        lambda: tf.nn.conv2d(x, weights / 2, choose.randint(1, 2), "SAME"),
        lambda: tf.nn.conv2d(tf.pad(x, [*margins[:3], [0, 0]]), weights / 2, 1, "SAME"),
        lambda: tf.nn.max_pool2d(x, 2, 1, "SAME"),
        lambda: tf.nn.avg_pool2d(x, 3, 2, "SAME"),
        lambda: x * floats(channels) - floats(1, 1, channels),
        lambda: floats(channels) - tf.tanh(x),
        lambda: x + tf.reduce_mean(earlier, [1, 2, 3], keepdims=True),
        lambda: x * tf.sigmoid(tf.reduce_max(x, [1, 2], keepdims=True)),
        lambda: x - tf.reduce_mean(x, [0, 1, 2]),
        lambda: x + tf.reduce_sum(x, [0, 1]) / 50,
        lambda: x + tf.expand_dims(tf.reduce_min(x, axis), axis),
        lambda: tf.concat([x, tf.nn.relu(x)], axis),
        lambda: tf.pad(x, margins),
        lambda: tf.pad(x, margins, "SYMMETRIC") if min(x.shape[1] or 0, x.shape[2] or 0) > 1 else x,
        lambda: x[:, ::-1, :4, choose.randrange(channels) :],
        lambda: tf.add(*tf.split(tf.tile(x, [1, 2, 1, 2]), 2, choose.choice([1, 3]))),
        lambda: tf.transpose(x, [0, 2, 1, 3]),
        lambda: tf.transpose(tf.cumsum(tf.transpose(x, [0, 3, 1, 2]), axis) / 4, [0, 2, 3, 1]),
        lambda: tf.gather(x, [0, 0], axis=axis),
        lambda: tf.nn.softmax(x, axis),
        lambda: tf.image.resize(x, [5, 4]),
        lambda: tf.nn.gelu(x, choose.random() < 0.5),
        lambda: x * tf.nn.relu6(x + 3) / 6,
        lambda: tf.clip_by_value(tf.maximum(x, x / 4), -1, 2),
        lambda: tf.nn.relu(x) - floats(channels) * tf.nn.relu(-x),
        lambda: tf.nn.batch_normalization(
            x, *tf.nn.moments(x, [3], keepdims=True), floats(channels), positives(channels), 0.5
        ),
        lambda: tf.where(x > 0, x, x * floats(channels)) + 0.0,
        lambda: tf.tensordot(x, weights[0, 0], 1),
        lambda: (x @ weights[:1, :1] + floats(weights.shape[3])) / positives(weights.shape[3]),
        lambda: (tf.nn.conv1d(x[:, 0], weights[0], 1, "SAME")[:, None] + 0.5) * 0.5,
        lambda: tf.einsum("abcd,de->acbe", x, weights[0, 0]),
        lambda: tf.tanh(tf.einsum("abcd,aecd->abed", x, tf.sin(x)) / 8),
        lambda: tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[2], -1, channels]),
    ]
    return choose.choice(steps)()


@pytest.mark.parametrize("free_sizes", [False, True])
@pytest.mark.parametrize("seed", range(36))
def test_random_graphs(seed, free_sizes):
    def network(x):
        choose = random.Random(seed)
        tensors = [x]
        for _ in range(14):
            tensors.append(random_step(choose, choose.choice(tensors[-2:]), choose.choice(tensors)))
        return [tensors[-1], tensors[-2], tf.reduce_sum(choose.choice(tensors) ** 2, [1, 2])]

    shapes = [[None, None, None, 3]] if free_sizes else None
    graph = Frozen(network, floats(2, 7, 6, 3), shapes=shapes)
    expected = graph.expected()
    flags = [graph.save(), *graph.flags, "--opset", (11, 15, 21)[seed % 3]]
    for switch in ([], ["--no-optimize"]):
        model = convert(*flags, *switch)
        assert_same(model(*graph.arrays), expected)
    # No tolerance holds for float16 in any graph, as a sine or a difference may magnify its error.
    for got, want in zip(convert(*flags, "--fp16")(*graph.arrays), expected):
        assert (got.dtype, got.shape, np.isfinite(got).all()) == (want.dtype, want.shape, True)
