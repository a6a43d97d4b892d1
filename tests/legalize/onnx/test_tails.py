"""Tiny results keep their digits, and bounded ones their bounds."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.converter import assert_same_digits
from harness.fusions import converted, each
from harness.graphs import floats, positives
from harness.op_cases import case, cases_test


def exact(name, function, *arrays):
    return case(name, function, *arrays, assert_same=assert_same_digits)


def in_both_types(name, function, x):
    return [exact(f"{name} in {dtype}", function, x.astype(dtype)) for dtype in ("f4", "f8")]


LOGITS = np.linspace(-80, 20, 64).reshape(2, 32)
SMALL = np.concatenate([-np.logspace(-20, -0.1, 40), np.logspace(-20, 1, 40)])
SATURATED = np.linspace(7, 10, 4001, dtype="f4") * np.float32([[1], [-1]])
# The runtime's Sigmoid is above 1 for these.
PAST_ONE = np.tile(np.float32([17.631031, 17.695677, 17.817932, 17.831364]), 8)
UNLIKELY = floats(4, 32) - 22

test = cases_test([
    *in_both_types("sigmoid", tf.sigmoid, LOGITS),
    *in_both_types("swish", tf.nn.silu, LOGITS),
    *in_both_types("softplus", tf.nn.softplus, LOGITS),
    *in_both_types("log of a mixture", lambda x: tf.math.log(
        tf.sigmoid(x) @ positives(32, 2).astype(x.dtype.name)), LOGITS / 4 - 30),
    *in_both_types("product of odds", lambda x: tf.sigmoid(x) * tf.sigmoid(x / 9), LOGITS / 2),
    *in_both_types("erfc", tf.math.erfc, np.linspace(-6, 9, 200)),
    *in_both_types("gelu", tf.nn.gelu, np.linspace(-9, 6, 200)),
    *in_both_types("log1p", tf.math.log1p, SMALL),
    *in_both_types("expm1", tf.math.expm1, SMALL),
    exact("erfc far out", tf.math.erfc, np.float64([12, 20, 26, 1e300, np.inf, -np.inf, np.nan])),
    exact("erfc of a constant", lambda x: x * tf.math.erfc(np.float32([5, 8])), floats(2)),
    exact("sigmoid in a branch", lambda x: tf.cond(
        x[0, 0] < 0, lambda: tf.sigmoid(x), lambda: x), LOGITS.astype("f4")),
    case("ranking", lambda x: tf.math.top_k(tf.sigmoid(x), 3)[1], floats(4, 9) - 20),
    case("ranking in float16", lambda x: tf.argmax(tf.math.erfc(x)), np.float16([21, 3.6, 3.7])),
    case("tanh is at most 1", lambda x: tf.abs(tf.tanh(x)) <= 1, SATURATED),
    case("a root below tanh", lambda x: tf.math.is_nan(tf.sqrt(1 - tf.tanh(x) ** 2)), SATURATED),
    case("an arc cosine below tanh and a layer", lambda x: tf.math.is_nan(tf.acos(
        tf.tanh(x) @ np.eye(32, dtype="f4")[::-1])), SATURATED[:, :4000].reshape(-1, 32)),
    *[case(f"sigmoid is at most 1 in {dtype}", lambda x: tf.math.is_nan(
        (1 - tf.sigmoid(x)) ** 1.5), PAST_ONE.astype(dtype)) for dtype in ("f2", "f4")],
    exact("mean of masked odds", lambda x, mask: tf.reduce_mean(tf.sigmoid(x) * mask, -1),
          UNLIKELY, positives(4, 32)),
    exact("mean of joint odds", lambda x: tf.reduce_mean(
        tf.sigmoid(x @ np.eye(32, dtype="f4")) * tf.sigmoid(x / 9), -1), UNLIKELY),
    exact("weighted odds in a layer", lambda x, weights: (
        tf.sigmoid(x) * weights) @ positives(32, 2), UNLIKELY, positives(4, 32)),
    exact("magnified by a constant", lambda x: tf.exp(-1e7 * tf.sigmoid(x)), UNLIKELY + 4),
    exact("magnified by an input", lambda x, n: tf.sigmoid(x) * n + 1, UNLIKELY,
          positives(4, 32) * 1e9),
])  # fmt: skip


@pytest.mark.parametrize(("kind", "gates"), [("LSTM", [99, 99, 0.1, 99]), ("GRU", [-99, 0, 1])])
def test_a_recurrent_state_is_at_most_1(kind, gates):
    layer = getattr(tf_keras.layers, kind)(
        1, return_sequences=True, kernel_initializer=tf.constant_initializer(gates)
    )
    x = np.repeat(SATURATED[0, ::8, None, None], 12, 1)
    layer.build(x.shape)
    layer.cell.recurrent_kernel.assign(layer.cell.recurrent_kernel * 0)
    model = converted(lambda x: tf.math.is_nan(tf.acos(layer(x))), x, opset=15)
    assert model.ops[kind] == 1


def normalized(x):
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, [1], keepdims=True), 1.0, 2.0, 1e-5)


@pytest.mark.parametrize("opset", [15, 20])
@each(
    swish=tf.nn.silu,
    gelu=tf.nn.gelu,
    gate=lambda x: (x @ floats(32, 32)) * tf.sigmoid(x[:, :1]),
    tanh=tf.tanh,
    normalized=lambda x: normalized(tf.nn.gelu(x)),
    shifted=lambda x: tf.sigmoid(x) - 0.5,
)
def test_activations_in_front_of_a_wide_layer_stay_short(function, opset):
    model = converted(lambda x: function(x) @ floats(32, 4), floats(2, 32), opset=opset)
    assert (model.ops["Exp"], model.ops["Clip"]) == (0, 0)
