"""Products of int8 values keep their weights 8 bits wide, and stay exact."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats

# The extremes side by side, where a kernel without VNNI would saturate.
EXTREMES = np.int8([[127] * 64, [-128] * 64, [127, -128] * 32, range(64)])


def product(x):
    return tf.matmul(x, EXTREMES.T, output_type=tf.int32)


def scaled_by_rows(x):
    scales = tf.cast(x[:, :1], tf.float32) * (floats(4) / 1e8)
    return tf.cast(product(x), tf.float32) * scales + floats(4, seed=1)


@pytest.mark.parametrize("function", [product, scaled_by_rows])
@pytest.mark.parametrize("opset", [9, 10, 21])
def test_extremes_are_exact(function, opset):
    graph = Frozen(function, EXTREMES, shapes=[[None, 64]])
    model = convert(graph.save(), *graph.flags, "--opset", opset)
    assert model.ops["MatMulInteger"] == (opset >= 10)
    for x in (EXTREMES, EXTREMES[:0]):
        for results in model.in_each_runtime(x):
            assert_same(results, graph.expected(x))


def test_a_quantized_encoder_of_keras():
    keras.utils.set_random_seed(0)
    tokens = keras.Input([None, 128])
    x = keras.layers.MultiHeadAttention(4, 32)(tokens, tokens)
    encoder = keras.Model(tokens, keras.layers.Dense(512)(x))
    encoder.quantize("int8")
    encoder.export("encoder", verbose=False)
    model = convert("encoder")
    assert model.ops["MatMulInteger"] == 5
    assert Path(model.path).stat().st_size < 0.35 * 4 * encoder.count_params()
    sample = floats(2, 5, 128)
    expected = encoder(sample).numpy()
    # An input that lies near a boundary may be rounded to the next of its 255 levels.
    for [result] in model.in_each_runtime(sample):
        np.testing.assert_allclose(result, expected, atol=np.abs(expected).max() / 255)
