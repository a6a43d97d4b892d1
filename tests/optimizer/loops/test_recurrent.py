"""Recurrent layers become ONNX's own ops where that is exact, and stay loops where it is not."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.control_flow import frozen_by_tensorflow, switches_and_frames
from harness.converter import assert_same, convert
from harness.graphs import floats, ints, save, v1
from tf_keras.src.layers.rnn import legacy_cells as cells

X = floats(3, 5, 4)
WITH_GAPS = X * (floats(3, 5, 1) > -0.5)


def exported(library, build, shape=(None, 4), dtype="float32"):
    x = library.Input(shape, dtype=dtype)
    network = library.Model(x, tf.nest.flatten(build(library.layers, x)))
    network.set_weights([floats(*w.shape, seed=i) / 2 for i, w in enumerate(network.weights)])
    if library is keras:
        network.export("model", verbose=False)
    else:
        signature = [tf.TensorSpec([None, *shape], dtype)]
        tf.saved_model.save(
            tf_keras_module(network), "model", tf.function(lambda x: network(x), signature)
        )
    return network


def tf_keras_module(network):
    module = tf.Module()
    module.weights = network.weights
    return module


def check(network, model, x=X):
    assert_same(model(x), [np.asarray(y) for y in tf.nest.flatten(network(x))])


def two_bidirectional(layers, x):
    x = layers.Bidirectional(layers.LSTM(6, return_sequences=True))(x)
    return layers.Bidirectional(layers.LSTM(3))(x)


def encoder_and_decoder(layers, x):
    _, *state = layers.LSTM(6, return_state=True, go_backwards=True)(x)
    return layers.LSTM(6, return_sequences=True, return_state=True)(x, initial_state=state)


def both_reset_orders(layers, x):
    x = layers.GRU(5, return_sequences=True, reset_after=False, use_bias=False)(x)
    return layers.Bidirectional(layers.GRU(3, return_sequences=True, return_state=True), "sum")(x)


def other_activations(layers, x):
    x = layers.LSTM(5, "softsign", "hard_sigmoid", return_sequences=True)(x)
    x = layers.GRU(4, "elu", "hard_sigmoid", return_sequences=True, implementation=1)(x)
    x = layers.SimpleRNN(3, None, return_sequences=True, go_backwards=True)(x)
    return layers.Bidirectional(layers.SimpleRNN(2, "relu"))(x)


def stacked_cells(layers, x):
    return layers.RNN([layers.LSTMCell(5), layers.GRUCell(3)], return_sequences=True)(x)


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["Keras 3", "Keras 2"])
@pytest.mark.parametrize(
    ("build", "ops"),
    [
        (two_bidirectional, {"LSTM": 2}),
        (encoder_and_decoder, {"LSTM": 2}),
        (both_reset_orders, {"GRU": 2}),
        (other_activations, {"LSTM": 1, "GRU": 1, "RNN": 2}),
        (stacked_cells, {"LSTM": 1, "GRU": 1}),
    ],
)
def test_keras_layers_are_fused(library, build, ops):
    network = exported(library, build)
    model = convert("model")
    assert {op: model.ops[op] for op in ("LSTM", "GRU", "RNN", "Loop") if model.ops[op]} == ops
    check(network, model)
    check(network, model, X[:1, :1])


def with_masks(layers, x):
    start = layers.Dense(3)(x[:, 0])
    x = layers.Masking()(x)
    return [
        layers.Bidirectional(layers.GRU(3, return_sequences=True))(x),
        layers.Bidirectional(layers.LSTM(3))(x),
        layers.LSTM(3, return_sequences=True, return_state=True)(x, initial_state=[start, start]),
        layers.GRU(3, return_sequences=True, go_backwards=True)(x, initial_state=[start]),
        layers.RNN(layers.SimpleRNNCell(3), zero_output_for_mask=True, go_backwards=True)(x),
        layers.RNN([layers.SimpleRNNCell(5), layers.GRUCell(3)], return_sequences=True)(x),
    ]


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["Keras 3", "Keras 2"])
def test_masked_layers_are_fused(library):
    network = exported(library, with_masks)
    model = convert("model", "-v")
    counted = {op: model.ops[op] for op in ("LSTM", "GRU", "RNN", "Loop")}
    assert counted == {"LSTM": 2, "GRU": 3, "RNN": 2, "Loop": 0}, model.messages
    for x in (X, WITH_GAPS, WITH_GAPS[:, ::-1], X * floats(3, 1, 1).clip(0), X[:1, :1] * 0):
        check(network, model, x)
    old = convert("model", "-v", "--opset", 10)
    assert "stays a Loop: closing the gaps of its mask needs" in old.messages
    check(network, old, WITH_GAPS)


def test_masked_layers_take_an_empty_batch():
    def masked(layers, x):
        start = layers.Dense(3)(x[:, 0])
        x = layers.Bidirectional(layers.LSTM(3, return_sequences=True))(layers.Masking()(x))
        return layers.GRU(3)(x, initial_state=start)

    exported(tf_keras, masked)
    model = convert("model")
    assert model.ops["Loop"] == 0
    for results in model.in_each_runtime(X[:0]):
        assert_same(results, [floats(0, 3)])


@pytest.mark.parametrize(
    ("choose", "reason"),
    [
        (lambda mask, new, old: (tf.where(mask, new, old), new), "neither zeros nor the step"),
        (lambda mask, new, old: (tf.where(mask, new, old), tf.where(mask, new, 1.0)), "neither"),
        (lambda mask, new, old: (tf.where(mask, new, old / 2), new), "neither a length nor"),
    ],
)
def test_other_uses_of_a_mask_keep_the_loop(choose, reason):
    def step(state, inputs):
        row, mask = inputs
        return choose(mask, tf.tanh(row @ floats(4, 2) + state[0] @ floats(2, 2)), state[0])

    def function(x):
        return tf.scan(step, (x, x[..., :1] > 0), (floats(5, 2), floats(5, 2)))[1]

    graph_def, flags = frozen_by_tensorflow(function, tf.TensorSpec([None, 5, 4]))
    model = convert(save(graph_def), *flags, "-v")
    assert reason in model.messages
    assert_same(model(X), [function(X)])


def test_float64_keeps_the_loop():
    network = exported(keras, lambda layers, x: layers.GRU(3, dtype="float64")(x), dtype="float64")
    model = convert("model", "-v")
    assert "stays a Loop: ONNX Runtime has no recurrent ops for float64" in model.messages
    check(network, model, X.astype(np.float64))


def test_a_time_major_layer_frozen_by_tensorflow():
    layer = tf_keras.layers.LSTM(3, time_major=True, return_sequences=True)
    expected = layer(X).numpy()
    graph_def, flags = frozen_by_tensorflow(lambda x: layer(x), tf.TensorSpec([3, None, 4]))
    model = convert(save(graph_def), *flags, "--opset", 9)
    assert (model.ops["LSTM"], model.ops["Loop"], model.ops["Transpose"]) == (1, 0, 0)
    assert_same(model(X), [expected])


def test_a_cell_written_by_hand():
    def function(x):
        def step(i, h):
            return i + 1, tf.tanh(x[i] @ floats(4, 2) + h @ floats(2, 2))

        return tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, [0, floats(5, 2)])

    graph_def, flags = frozen_by_tensorflow(function, tf.TensorSpec([None, 5, 4]))
    model = convert(save(graph_def), *flags)
    assert (model.ops["RNN"], model.ops["Loop"]) == (1, 0)
    for x in (X, X[:0]):
        assert_same(model(x), function(x))


def test_a_large_first_state_keeps_the_loop():
    def step(h, row):
        return tf.tanh(row @ floats(4, 2) + h @ floats(2, 2))

    def function(x):
        return tf.scan(step, x, floats(5, 2) * 1000)

    graph_def, flags = frozen_by_tensorflow(function, tf.TensorSpec([None, 5, 4]))
    model = convert(save(graph_def), *flags, "-v")
    assert "stays a Loop: its first state is too large" in model.messages
    assert_same(model(X), [function(X)])


def test_a_cell_that_only_resembles_an_lstm_keeps_its_loop():
    def step(state, x):
        h, c = state
        i, f, g, o = tf.split(tf.concat([x, h], 1) @ floats(6, 8), 4, 1)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
        return tf.sigmoid(o) * tf.tanh(state[1]), c  # The old cell state, not the new.

    def function(x):
        return tf.scan(step, x, (floats(5, 2), floats(5, 2, seed=1)))[0]

    graph_def, flags = frozen_by_tensorflow(function, tf.TensorSpec([None, 5, 4]))
    model = convert(save(graph_def), *flags, "-v")
    assert "stays a Loop: its cell is not that of an LSTM" in model.messages
    assert_same(model(X), [function(X)])


def with_peepholes(x, lengths):
    start = cells.LSTMStateTuple(x[:, 0, :3], x[:, 0, 1:])
    return v1.nn.dynamic_rnn(cells.LSTMCell(3, use_peepholes=True), x, lengths, start)


def bidirectional(x, lengths):
    pair = cells.GRUCell(3), cells.GRUCell(3)
    return v1.nn.bidirectional_dynamic_rnn(*pair, x, lengths, dtype=tf.float32)


def multi_layer(x, lengths):
    stack = cells.MultiRNNCell([cells.BasicLSTMCell(4), cells.BasicRNNCell(2)])
    return v1.nn.dynamic_rnn(stack, x, lengths, dtype=tf.float32)


def joined_state(x, lengths):
    cell = cells.LSTMCell(2, use_peepholes=True, state_is_tuple=False)
    return v1.nn.dynamic_rnn(cell, x, lengths, x[:, 0])


def joined_states_of_layers(x, _):
    layers = [cells.BasicLSTMCell(3, state_is_tuple=False), cells.GRUCell(2)]
    return v1.nn.dynamic_rnn(cells.MultiRNNCell(layers, state_is_tuple=False), x, dtype=tf.float32)


def projected(x, lengths):
    return v1.nn.dynamic_rnn(cells.LSTMCell(3, num_proj=2), x, lengths, dtype=tf.float32)


@pytest.mark.parametrize(
    ("build", "ops"),
    [
        (with_peepholes, {"LSTM": 1}),
        (bidirectional, {"GRU": 1}),
        (multi_layer, {"LSTM": 1, "RNN": 1}),
        (joined_state, {"LSTM": 1}),
        (joined_states_of_layers, {"LSTM": 1, "GRU": 1}),
        (projected, {"Loop": 1}),
    ],
)
def test_dynamic_rnn_with_lengths(build, ops):
    with tf.Graph().as_default(), switches_and_frames(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, None, 4], "x")
        lengths = v1.placeholder(tf.int32, [None], "lengths")
        outputs = tf.nest.flatten(build(x, lengths))
        for i, variable in enumerate(v1.global_variables()):
            variable.load(floats(*variable.shape, seed=i) / 2, session)
        v1.train.Saver().save(session, "./model")
        names = ",".join(y.name for y in outputs)
        model = convert("model.meta", "--inputs", "x,lengths", "--outputs", names)
        counted = ("LSTM", "GRU", "RNN", "Loop", "ReverseSequence")
        assert {op: model.ops[op] for op in counted if model.ops[op]} == ops
        for given in map(ints, ([5, 2, 0], [0, 0, 0], [1, 3, 2])):
            assert_same(model(X, given), session.run(outputs, {x: X, lengths: given}))
