import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.fusions import converted, each
from harness.graphs import floats, ints

X = floats(2, 3, 4)


def ops_of(function, *arrays, opset=15, **options):
    return converted(function, *(arrays or [X]), opset=opset, free=[0, 1], **options).ops


def dense(x):
    return x @ floats(4, 6) + floats(6)


@each(
    layer_scale=lambda x: dense(x) * floats(6, seed=1),
    batch_norm=lambda x: (dense(x) - floats(6, seed=1)) / floats(6, seed=2) + 3,
    zero_shifts=lambda x: dense(x + 0.0 - np.zeros(4, "f")),
)
def test_scales_and_shifts_around_a_dense_layer_on_sequences(function):
    assert ops_of(function) == {"MatMul": 1, "Add": 1}


def test_scale_of_attention_heads():
    def heads(scale):
        return lambda x: (tf.einsum("abc,cde->abde", x, floats(4, 2, 3)) + floats(2, 3)) * scale

    assert ops_of(heads(0.125)) == {"MatMul": 1, "Reshape": 1, "Add": 1}
    assert ops_of(heads(floats(3)))["Mul"] == 1


def test_scale_of_a_shared_product_stays():
    assert ops_of(lambda x: [y := dense(x), y * floats(6)])["Mul"] == 1


def test_zero_stays_where_it_may_clear_a_sign():
    assert ops_of(lambda x: 1 / (x + 0.0))["Add"] == 1


@pytest.mark.parametrize(("shift", "adds"), [(1e-9, 0), (-1e9, 1), (floats(4) / 9, 1)])
def test_shift_before_softmax(shift, adds):
    assert ops_of(lambda x: tf.nn.softmax(x + shift))["Add"] == adds


def test_embedding_takes_negative_indices():
    layer = keras.layers.Embedding(5, 4)
    tokens = ints([[0, -1, 4, -5]])
    layer(tokens)
    assert ops_of(layer, tokens) == {"Gather": 1}
    assert ops_of(layer, tokens, opset=10)["Where"] == 1
    elsewhere = ops_of(lambda i: tf.gather(floats(7, 4), tf.where(i < 0, i + 5, i)), tokens)
    assert elsewhere["Where"] == 1


def test_causal_mask_is_made_once():
    def function(x):
        for _ in range(3):
            steps = tf.range(tf.shape(x)[1])
            x = tf.cast(steps[:, None] >= steps, tf.float32) @ tf.tanh(x)
        return x

    ops = ops_of(function, also=[[floats(1, 5, 4)]])
    assert (ops["Range"], ops["GreaterOrEqual"]) == (1, 1)


def test_dense_layer_after_a_shape_from_elsewhere():
    def function(x, other):
        merged = tf.reshape(x, [tf.shape(other)[0], -1, 4])
        return tf.tensordot(merged, floats(4, 6), 1)

    ops = ops_of(function, floats(2, 3, 2, 2), X, also=[[floats(4, 3, 2, 2), X]])
    assert (ops["Reshape"], ops["Shape"]) == (1, 1)


def test_last_states_of_both_directions():
    layer = keras.layers.Bidirectional(keras.layers.LSTM(3))
    layer(X)
    ops = converted(layer, X, opset=15, free=[0]).ops
    assert ops == {"Transpose": 1, "LSTM": 1, "Gather": 2, "Concat": 1}


def test_mean_after_a_long_dense_block():
    def block(x):
        for _ in range(14):
            x = tf.concat([x, tf.nn.conv2d(x, floats(1, 1, x.shape[3], 1) / 4, 1, "SAME")], 3)
        return tf.reduce_mean(x, [1, 2])

    assert ops_of(block, floats(2, 3, 3, 2))["GlobalAveragePool"] == 1
