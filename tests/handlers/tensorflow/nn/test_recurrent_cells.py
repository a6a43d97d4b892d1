import numpy as np
import tensorflow as tf
import tf_keras
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test
from tensorflow.python.eager import context

STEPS, BATCH, WIDTH, SIZE = 5, 2, 3, 4
X = floats(STEPS, BATCH, WIDTH)
H, C = floats(BATCH, SIZE), floats(BATCH, SIZE, seed=1)
raw = tf.raw_ops
LSTM_WEIGHTS = {
    "w": floats(WIDTH + SIZE, 4 * SIZE) / 2,
    "b": floats(4 * SIZE),
    **{name: floats(SIZE, seed=seed) for seed, name in enumerate(["wci", "wcf", "wco"])},
}


def block(op, **options):
    def function(x, c, h, steps=None):
        steps = tf.shape(x, tf.int64)[0] if steps is None else steps
        return op(seq_len_max=steps, x=x, cs_prev=c, h_prev=h, **LSTM_WEIGHTS, **options)

    return function


def block_as_a_layer(x, c, h):
    results = block(raw.BlockLSTM, cell_clip=-1.0, use_peephole=True)(x, c, h)
    return results.h, results.cs[-1]


def lstm_cell(x, c, h):
    return raw.LSTMBlockCell(
        x=x, cs_prev=c, h_prev=h, **LSTM_WEIGHTS, cell_clip=0.5, use_peephole=True
    )


def gru_cell(x, h):
    return raw.GRUBlockCell(
        x=x, h_prev=h, w_ru=floats(WIDTH + SIZE, 2 * SIZE), w_c=floats(WIDTH + SIZE, SIZE),
        b_ru=floats(2 * SIZE), b_c=floats(SIZE),
    )  # fmt: skip


def gru_cell_in_a_loop(x, h):
    return tf.scan(lambda state, step: gru_cell(step, state).h, x, h)


def reversed_rows(x, lengths):
    return tf.reverse_sequence(x, lengths, 0, 1), tf.reverse_sequence(x, lengths - 1, 2, 1)


test_cells = cases_test([
    case("LSTMBlockCell", lstm_cell, X[0], C, H),
    case("GRUBlockCell", gru_cell, X[0], H),
    case("GRUBlockCell in a loop", gru_cell_in_a_loop, X, H, ops={"GRU": 1, "Loop": 0}),
    case("BlockLSTM", block(raw.BlockLSTM), X, C, H),
    case("BlockLSTMV2 that stops early",
         lambda *inputs: [block(raw.BlockLSTMV2)(*inputs)[i] for i in (1, 6)],
         X, C, H, ints(3, np.int64)),
    case("BlockLSTM as a layer", block_as_a_layer, X, C, H, ops={"LSTM": 1, "Loop": 0}),
    case("ReverseSequence", reversed_rows, X, ints([3, 1])),
])  # fmt: skip


class Cudnn:
    """CudnnRNN has no CPU kernel, so Keras's layers with the same weights are the reference."""

    def __init__(self, mode, layers=1, directions=1):
        self.mode, self.directions = mode, directions
        gates = {"lstm": 4, "gru": 3}.get(mode, 1)
        widths = [WIDTH] * directions + [SIZE * directions] * (directions * (layers - 1))
        self.passes = [
            [floats(gates * SIZE, n, seed=4 * i + j) / 2 for j, n in enumerate([width, SIZE, 1, 1])]
            for i, width in enumerate(widths)
        ]
        self.state = floats(len(widths), BATCH, SIZE)

    def fused(self, op, x, h, **options):
        matrices = [part.ravel() for parts in self.passes for part in parts[:2]]
        biases = [part.ravel() for parts in self.passes for part in parts[2:]]
        results = op(
            input=x, input_h=h, input_c=h / 2, params=np.concatenate(matrices + biases),
            rnn_mode=self.mode, direction=["unidirectional", "bidirectional"][self.directions - 1],
            is_training=False, **options,
        )  # fmt: skip
        return results[: 3 if self.mode == "lstm" else 2]

    def layer(self, parts, backwards):
        kernel, recurrent, bias, recurrent_bias = (part.T for part in parts)
        if self.mode == "gru":  # Keras has the update gate first.
            order = np.r_[SIZE : 2 * SIZE, :SIZE, 2 * SIZE : 3 * SIZE]
            weights = [w[:, order] for w in (kernel, recurrent, np.r_[bias, recurrent_bias])]
        else:
            weights = [kernel, recurrent, (bias + recurrent_bias)[0]]
        names = ["kernel_initializer", "recurrent_initializer", "bias_initializer"]
        options = {name: tf.constant_initializer(w) for name, w in zip(names, weights)}
        if self.mode == "lstm":
            options["unit_forget_bias"] = False
        kind = {"lstm": "LSTM", "gru": "GRU"}.get(self.mode, "SimpleRNN")
        return getattr(tf_keras.layers, kind)(
            SIZE, activation="relu" if self.mode == "rnn_relu" else "tanh", return_sequences=True,
            return_state=True, go_backwards=backwards, zero_output_for_mask=True, **options,
        )  # fmt: skip

    def reference(self, lengths):
        x, states = tf.transpose(X, [1, 0, 2]), []
        for first in range(0, len(self.passes), self.directions):
            outputs = []
            for way in range(self.directions):
                h = tf.constant(self.state[first + way])
                y, *last = self.layer(self.passes[first + way], way == 1)(
                    x,
                    mask=tf.sequence_mask(lengths, STEPS),
                    initial_state=[h, h / 2] if self.mode == "lstm" else h,
                )
                outputs.append(y[:, ::-1] if way else y)
                states.append(last)
            x = tf.concat(outputs, 2)
        return [y.numpy() for y in (tf.transpose(x, [1, 0, 2]), *map(tf.stack, zip(*states)))]

    def case(self, op, lengths=None):
        options = {} if lengths is None else {"sequence_lengths": lengths}

        def reference(*_):
            with context.eager_mode():
                results = self.reference(lengths or [STEPS] * BATCH)
            return [tf.constant(y) for y in results]

        return case(
            f"{op.__name__} {self.mode}", lambda x, h: self.fused(op, x, h, **options),
            X, self.state, fixed=[(2,), (0, 2)], reference=reference,
        )  # fmt: skip


test_cudnn = cases_test([
    Cudnn("lstm", layers=2, directions=2).case(raw.CudnnRNN),
    Cudnn("gru", layers=2).case(raw.CudnnRNNV2),
    Cudnn("rnn_relu").case(raw.CudnnRNN),
    Cudnn("gru", directions=2).case(raw.CudnnRNNV3, lengths=[2, 5]),
])  # fmt: skip
