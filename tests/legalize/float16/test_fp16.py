import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from benchmarking.weights import with_lively_weights
from harness.converter import NEWEST_OPSET, convert, nodes_of
from harness.fusions import each, frozen_flags
from harness.graphs import floats, ints
from onnx.reference import ReferenceEvaluator

FLOAT, HALF = onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16
X = floats(2, 5, 40)
W = floats(40, 40) / 6
LOWEST = np.finfo(np.float32).min
MASK = ints([[1, 1, 1, 0, 0], [0, 0, 0, 0, 0]])[:, :, None]
layers = keras.layers


class Halved:
    """`function` under --fp16. The axes in `free` have no fixed size."""

    def __init__(self, function, *arrays, free=(0,)):
        self.arrays = arrays
        traced, self.flags = frozen_flags(function, arrays, free)
        self.expected = [y.numpy() for y in tf.nest.flatten(traced(*map(tf.constant, arrays)))]

    def check(self, *flags, opset=15, strictly=True):
        """ONNX Runtime computes most float16 ops in float32, which hides overflows. ONNX's own
        evaluator does not, so with `strictly` it has to agree as well."""
        model = convert(*self.flags, "--fp16", "--opset", opset, *flags)
        onnx.checker.check_model(model.proto, full_check=True)
        self.compare(model(*self.arrays))
        if strictly:
            feeds = dict(zip(model.inputs, self.arrays))
            self.compare(ReferenceEvaluator(model.proto).run(None, feeds))
        return model

    def compare(self, results):
        assert len(results) == len(self.expected)
        for got, want in zip(results, self.expected):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            tolerance = 5e-3 * np.abs(want).max() if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, equal_nan=False)


def graphs_of(graph):
    yield graph
    for node in nodes_of(graph):
        yield from (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def types_of(model, *ops):
    """The element types that these ops compute in."""
    graph = onnx.shape_inference.infer_shapes(model.proto, strict_mode=True).graph
    values = [value for each in graphs_of(graph) for value in [*each.value_info, *each.output]]
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    nodes = [node for node in nodes_of(graph) if node.op_type in ops]
    return {types[name] for node in nodes for name in node.output if name}


def large_weights(model):
    return [t.data_type for t in model.proto.graph.initializer if np.prod(t.dims) > 1024]


def test_convolutional_network_at_every_opset():
    network = keras.Sequential(
        [
            keras.Input([8, 8, 3]),
            layers.Conv2D(16, 3, padding="same"),
            layers.BatchNormalization(),
            layers.ReLU(6.0),
            layers.MaxPooling2D(),
            layers.BatchNormalization(),
            layers.Conv2D(16, 3, activation="hard_swish"),
            layers.GlobalAveragePooling2D(),
            layers.Dense(80, activation="softmax"),
        ]
    )
    halved = Halved(with_lively_weights(network), floats(2, 8, 8, 3))
    for opset in range(7, NEWEST_OPSET + 1):
        model = halved.check(opset=opset, strictly=False)
        assert large_weights(model) == [HALF, HALF]
        assert model.ops["Cast"] == 2
        assert "warning" not in model.messages
        assert "overflows above 65504" in model.messages
    assert types_of(model, "Conv", "Gemm", "BatchNormalization", "Softmax") == {HALF}
    assert large_weights(halved.check("--no-optimize", strictly=False)) == [HALF, HALF]


def test_transformer_block(opsets):
    tokens = keras.Input([5], dtype="int32")
    x = layers.Embedding(50, 40, mask_zero=True)(tokens)
    x = layers.LayerNormalization(epsilon=1e-12)(x + layers.MultiHeadAttention(2, 20)(x, x))
    network = with_lively_weights(keras.Model(tokens, layers.Dense(40, activation="gelu")(x)))
    halved = Halved(network, ints([[3, 49, 7, 0, 0], [1, 2, 3, 4, 5]]))
    for opset in {max(opset, 9) for opset in opsets} | {17}:
        model = halved.check(opset=opset, strictly=opset >= 15)
        assert large_weights(model) == [HALF] * 6
        assert types_of(model, "MatMul") == {HALF}


@pytest.mark.parametrize("cell", ["LSTM", "GRU", "SimpleRNN"])
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_recurrent_layers(cell, flags):
    layer = layers.Bidirectional(getattr(layers, cell)(48, return_sequences=True))
    layer(X)
    model = Halved(layer, X).check(*flags, strictly=False)
    assert set(large_weights(model)) == {HALF}
    assert types_of(model, "LSTM", "GRU", "RNN", "MatMul", "Gemm") == {HALF}


def test_loops_and_branches_share_one_weight(opsets):
    def function(x, count):
        start = tf.tanh(x @ W)

        def step(i, y):
            return i + 1, tf.cond(i % 2 == 0, lambda: tf.tanh(y @ W), lambda: y @ W + start)

        return start, tf.while_loop(lambda i, _: i < count, step, [0, start])[1]

    halved = Halved(function, X, ints(3))
    for opset in opsets:
        model = halved.check(opset=opset, strictly=False)
        assert (model.ops["Loop"], model.ops["If"], large_weights(model)) == (1, 1, [HALF])
        assert types_of(model, "MatMul") == {HALF}


def normalized(y, epsilon):
    mean, variance = tf.nn.moments(y, [1], keepdims=True)
    return tf.nn.batch_normalization(y, mean, variance, None, None, epsilon)


@each(
    added_mask=lambda y, m: tf.nn.softmax(y + (1 - tf.cast(m, "float32")) * -1e9, 1),
    selected_mask=lambda y, m: tf.nn.softmax(tf.where(m > 0, y, LOWEST), 1),
    mask_in_a_branch=lambda y, m: tf.nn.softmax(
        tf.cond(m[0, 0, 0] > 0, lambda: tf.where(m > 0, y, -1e9), lambda: y) * 0.5, 1
    ),
    epsilon=lambda y, m: normalized(y * tf.cast(m > 0, "float32"), 1e-12),
    floor_of_a_norm=lambda y, m: tf.nn.l2_normalize(y * tf.cast(m > 0, "float32"), -1),
    floor_of_a_log=lambda y, _: tf.math.log(tf.nn.relu(y - 2) + 1e-9) / 20 + y,
    variance=lambda y, _: normalized(y * 500, 1e-3),
    sum=lambda y, _: tf.reduce_sum(tf.abs(y) * 1000, [1, 2])[:, None, None] / 2e5 + y,
    exponential=lambda y, _: tf.math.log(tf.exp(y + 20)) / 20,
    log_of_probabilities=lambda y, _: tf.math.log(tf.nn.softmax(y * 12)) / 20,
    inverse_of_probabilities=lambda y, _: tf.tanh(1e-8 / tf.nn.softmax(y * 9)),
    large_factors=lambda y, _: y * 1000 * 1000 / 1e6,
    small_factors=lambda y, _: y * 1e-4 * 1e-4 * 1e8,
)
def test_values_beyond_float16_between_two_layers(function):
    model = Halved(lambda x, m: function(tf.tanh(x @ W), m) @ W.T + 1, X, MASK).check()
    assert large_weights(model) == [HALF, HALF]
    assert types_of(model, "MatMul") == {HALF}


def test_logarithm_of_a_filtered_power_spectrum():
    model = Halved(lambda x: tf.math.log(x**2 @ np.abs(W)) @ W, X * 1e4).check()
    assert sorted(large_weights(model)) == [FLOAT, HALF]


def test_layer_on_an_exponential():
    Halved(lambda x: tf.exp(tf.tanh(x @ W) + 15) @ W.T, X).check()


def test_bounds_that_are_attributes():
    def function(x):
        y = tf.nn.elu(x @ W)
        return tf.clip_by_value(y, 1e-9, 1), tf.pad(y, [[0, 0], [0, 1], [0, 0]], "CONSTANT", -1e9)

    model = Halved(function, X).check(opset=10, strictly=False)
    assert types_of(model, "Clip", "Pad") == {FLOAT}


@pytest.mark.parametrize("factor", [1e6, 1e-8])
def test_weights_beyond_float16_stay_with_a_warning(factor):
    weights = W * np.float32(min(factor, 1))
    weights[-1, -1] = factor

    def function(x):
        return tf.tanh(x @ W) @ tf.constant(weights, name="outlier") @ W.T

    model = Halved(function, X).check()
    assert sorted(large_weights(model)) == [FLOAT, HALF, HALF]
    assert "outlier: kept in float32" in model.messages.replace("'", "")


def test_large_inputs_are_scaled_in_float32():
    Halved(lambda x: (x - 900) / 2000 @ W, X * 1e5).check()


def test_sizes_and_positions_stay_exact():
    def function(x):
        y = tf.tanh(x @ floats(2, 2))
        count = tf.cast(tf.shape(y)[0], "float32")
        positions = tf.range(count)
        picked = tf.gather(y, tf.cast(positions * 0.999, "int32"))
        corner = tf.stack([[count, count]]) @ np.float32([[0.999, 0], [0, 0.333]])
        return picked + tf.sin(positions)[:, None], tf.cast(corner * 9, "int32")

    assert types_of(Halved(function, floats(70001, 2)).check(), "Tanh") == {HALF}


@pytest.mark.parametrize("opset", [7, 9, 10, 11, 13, 19])
def test_resize_keeps_its_scales(opset):
    def function(x):
        y = tf.nn.conv2d(x, floats(3, 3, 3, 4), 1, "SAME")
        return tf.compat.v1.image.resize_nearest_neighbor(y, [8, 12])

    model = Halved(function, floats(2, 4, 4, 3)).check(opset=opset, strictly=False)
    assert types_of(model, "Resize", "Upsample") == {HALF}


def test_weights_of_float32_ops_are_stored_halved():
    model = Halved(lambda x: x * floats(7, 1, 5, 40), X).check()
    assert (large_weights(model), types_of(model, "Mul")) == ([HALF], {FLOAT})


def test_weights_are_rounded_to_nearest():
    exact = np.arange(0x6800, dtype="u2").view("f2").astype("f")
    ties = (exact[:-1] + exact[1:]) / 2
    special = np.float32([np.inf, np.nan, 1e-40])
    sizes = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), special])
    table = np.stack([sizes, -sizes], 1)
    rows = np.arange(len(table), dtype="i")
    _, flags = frozen_flags(lambda i: tf.gather(table, i), [rows], [0])
    (stored,) = convert(*flags, "--fp16").proto.graph.initializer
    assert onnx.numpy_helper.to_array(stored).tobytes() == table.astype("f2").tobytes()


def test_tied_weights_are_stored_once():
    table = floats(60, 40) / 6
    halved = Halved(lambda i: tf.matmul(tf.gather(table, i), table, False, True), ints([3, 59]))
    model = halved.check()
    assert (large_weights(model), types_of(model, "MatMul")) == ([HALF], {HALF})


def test_other_types_are_left_alone():
    model = Halved(lambda x: x @ W.astype("d"), X.astype("d")).check()
    assert large_weights(model) == [onnx.TensorProto.DOUBLE]
    assert "--fp16 changed nothing" in model.messages
