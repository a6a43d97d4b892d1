"""Weights of 4, 8 or 16 bits are stored no wider than in the source."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.fusions import converted
from harness.graphs import floats

LEVELS = np.random.default_rng(0).integers(-127, 128, (3, 3, 32, 64), np.int8)
IMAGE = floats(1, 5, 5, 32)


def size_of(model):
    return Path(model.path).stat().st_size


@pytest.mark.parametrize("opset", [7, 13, 21])
@pytest.mark.parametrize(
    ("kernel", "bytes_each"),
    [
        (lambda: tf.cast(LEVELS, tf.float32) * floats(64), 1),
        (lambda: (tf.cast(LEVELS, tf.float32) - 3) / 100, 1),
        (lambda: tf.cast(tf.constant(np.float16(LEVELS) / 7), tf.float32), 2),
        (lambda: tf.quantization.dequantize(tf.constant(LEVELS, tf.qint8), -1.0, 2.0), 1),
    ],
)
def test_folding_does_not_widen_a_kernel(kernel, bytes_each, opset):
    def layer(x):
        return tf.nn.conv2d(x, kernel(), 1, "SAME") * floats(64, seed=1) + floats(64, seed=2)

    model = converted(layer, IMAGE, opset=opset)
    assert size_of(model) < LEVELS.size * bytes_each + 3000
    # An offset that is no zero point stays an Add, and a Transpose of the weights follows it.
    assert model.ops["Transpose"] == 2 + model.ops["Add"]


def quantized(layer, width, mode, config=None):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input([3, width]), layer])
    model.quantize(mode, config=config)
    model.export("model", verbose=False)
    return model


@pytest.mark.parametrize(
    ("make_layer", "width", "block_size"),
    [
        (lambda: keras.layers.Dense(257), 512, 128),
        (lambda: keras.layers.Dense(80), 200, 128),
        (lambda: keras.layers.Dense(256), 512, None),
        (lambda: keras.layers.EinsumDense("abc,cde->abde", (3, 4, 64)), 256, 64),
    ],
)
def test_int4_kernels_of_keras(make_layer, width, block_size):
    layer = make_layer()
    config = keras.quantizers.Int4QuantizationConfig(block_size=block_size)
    source = quantized(layer, width, "int4", config)
    x = floats(2, 3, width)
    expected = source(x).numpy()
    count = width * expected[0, 0].size
    for opset, bytes_each in [(20, 1), (21, 0.5)]:
        model = convert("model", "--opset", opset)
        assert size_of(model) < count * (bytes_each + 0.1) + 5000
        for results in model.in_each_runtime(x):
            assert_same(results, [expected])


def test_float8_is_refused_by_its_name():
    quantized(keras.layers.Dense(8), 8, "float8")
    assert "float8_e4m3fn" in refusal(4, "model")
