"""Pads, biases and scales end up in the layer, in the spellings of Keras 3, Keras 2 and TF1."""

from collections import Counter

import keras
import pytest
import tensorflow as tf
import tf_keras
from benchmarking.weights import with_lively_weights
from harness.fusions import converted, each
from harness.graphs import floats, positives

v1 = tf.compat.v1
IMAGES, KERNEL, MATRIX = floats(2, 6, 5, 3), floats(3, 3, 3, 4), floats(3, 4)
BIAS, MEAN, VARIANCE, SCALE = floats(4), floats(4, seed=1), positives(4), floats(4, seed=2)
both_libraries = pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "keras2"])


def computing_ops(function, x, opset=15):
    """Without the ops that bring the data to ONNX's layout and back."""
    ops = converted(function, x, opset=opset, free=[0]).ops
    assert ops["Transpose"] <= 2
    return ops - Counter(Transpose=2, Squeeze=1, Unsqueeze=1)


def network(library, x, *layers):
    return with_lively_weights(library.Sequential([library.Input(x.shape[1:]), *layers]))


@both_libraries
@pytest.mark.parametrize(
    ("kind", "rank", "options"),
    [
        ("Conv", 1, {"filters": 4}),
        ("Conv", 1, {"filters": 4, "padding": "causal", "dilation_rate": 2}),
        ("Conv", 2, {"filters": 4, "strides": 2}),
        ("Conv", 2, {"filters": 4, "dilation_rate": 2, "use_bias": False}),
        ("Conv", 2, {"filters": 6, "groups": 3}),
        ("Conv", 3, {"filters": 4, "padding": "same"}),
        ("DepthwiseConv", 1, {}),
        ("DepthwiseConv", 2, {"depth_multiplier": 2}),
        ("SeparableConv", 1, {"filters": 4}),
        ("SeparableConv", 2, {"filters": 4}),
    ],
)
def test_keras_convolutions(library, kind, rank, options):
    layers, x = library.layers, floats(2, *[5] * rank, 3)
    block = network(
        library,
        x,
        getattr(layers, f"ZeroPadding{rank}D")(1),
        getattr(layers, f"{kind}{rank}D")(kernel_size=3, **options),
        layers.BatchNormalization(),
        layers.Rescaling(0.5, 1),
    )
    assert computing_ops(block, x) == {"Conv": 2 if kind == "SeparableConv" else 1}


@both_libraries
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_keras_transposed_convolutions(library, rank):
    layers, x = library.layers, floats(2, *[4] * rank, 3)
    convolution = getattr(layers, f"Conv{rank}DTranspose")(4, 3, 2, "same")
    block = network(library, x, convolution, layers.BatchNormalization())
    assert computing_ops(block, x) == {"ConvTranspose": 1}


@each(
    bias_add=lambda y: tf.nn.bias_add(y, BIAS),
    reshaped_bias=lambda y: y + tf.reshape(BIAS, [1, 1, 1, -1]),
    reshaped_after_bias=lambda y: tf.reshape(tf.nn.bias_add(y, BIAS), tf.shape(y)),
    fused=lambda y: v1.nn.fused_batch_norm(y, SCALE, BIAS, MEAN, VARIANCE, is_training=False)[0],
    written_out=lambda y: tf.nn.batch_normalization(y + BIAS, MEAN, VARIANCE, BIAS, SCALE, 1e-3),
    divided=lambda y: SCALE * ((y - MEAN) / tf.sqrt(VARIANCE + 1e-5)) + BIAS,
)
def test_tf1_convolutions(function):
    def block(x):
        padded = tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]])
        return function(v1.nn.conv2d(padded, KERNEL, [1, 2, 2, 1], "VALID"))

    assert computing_ops(block, IMAGES) == {"Conv": 1}


@both_libraries
def test_keras_dense(library):
    layers, x = library.layers, floats(2, 3)
    block = network(library, x, layers.Dense(4), layers.BatchNormalization())
    assert converted(block, x, opset=15, free=[0]).ops == {"Gemm": 1}


@each(
    xw_plus_b=lambda x: v1.nn.xw_plus_b(x, MATRIX, BIAS),
    bias_first=lambda x: BIAS + x @ MATRIX,
    row_of_biases=lambda x: x @ MATRIX + BIAS[None],
    one_bias=lambda x: x @ MATRIX + 0.1,
    transposed=lambda x: tf.nn.bias_add(tf.matmul(x, MATRIX.T, transpose_b=True), BIAS),
    einsum=lambda x: tf.einsum("ab,bc->ac", x, MATRIX) + BIAS,
)
def test_tf1_dense(function):
    assert converted(function, floats(2, 3), opset=7, free=[0]).ops == {"Gemm": 1}


@both_libraries
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_keras_global_pools(library, rank, keepdims):
    layers, x = library.layers, floats(2, *[5] * rank, 3)
    convolution = getattr(layers, f"Conv{rank}D")(4, 3, activation="relu")
    pool = getattr(layers, f"GlobalAveragePooling{rank}D")(keepdims=keepdims)
    ops = converted(network(library, x, convolution, pool), x, opset=15, free=[0]).ops
    assert (ops["GlobalAveragePool"], ops["Transpose"]) == (1, 1)


@each(
    mean=lambda y: tf.reduce_mean(y, [1, 2]),
    from_the_end=lambda y: tf.reduce_mean(y, [-2, -3], keepdims=True),
)
def test_tf1_global_pools(function):
    def block(x):
        return function(tf.nn.conv2d(x, KERNEL, 1, "SAME"))

    ops = converted(block, IMAGES, opset=15, free=[0]).ops
    assert (ops["GlobalAveragePool"], ops["Transpose"]) == (1, 1)
