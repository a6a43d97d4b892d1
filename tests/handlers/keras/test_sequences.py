"""Recurrent layers, attention and masks, against Keras 3 and 2."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase, keras_case, keras_of, keras_test, predict, side_by_side

SEQUENCE, OTHER, STATE = floats(4, 6, 4), floats(4, 5, 4, seed=1), floats(4, 3, seed=2)
# Padded at the end, with gaps, with nothing, and full.
IDS = ints([[3, 1, 4, 0, 0, 0], [0, 2, 0, 5, 1, 0], [0] * 6, [1, 2, 3, 4, 5, 6]])
OTHER_IDS = ints([[0, 1, 4, 2, 0, 0], [3, 0, 0, 5, 1, 1], [0, 0, 2, 0, 0, 0], [1, 2, 3, 4, 0, 0]])
KINDS = ("LSTM", "GRU", "SimpleRNN")
ALL = {"return_sequences": True, "return_state": True}


def embedded(k, ids):
    return k.layers.Embedding(7, 4, mask_zero=True)(ids)


def recurrent_layers(k):
    for kind in KINDS:
        layer = getattr(k.layers, kind)
        yield layer(3, use_bias=False)
        yield layer(3, go_backwards=True, activation="relu", **ALL)
        yield layer(2, return_sequences=True, zero_output_for_mask=True)
        yield layer(2, go_backwards=True, zero_output_for_mask=True)
    yield k.layers.GRU(3, reset_after=False, recurrent_activation="hard_sigmoid", **ALL)
    yield k.layers.LSTM(3, activation="linear", recurrent_activation="hard_sigmoid", unroll=True)
    yield k.layers.LSTM(3, activation="elu", zero_output_for_mask=True)


def without_onnx_op(k):
    yield k.layers.LSTM(3, activation="swish", **ALL)
    yield k.layers.GRU(3, activation="gelu", go_backwards=True)
    yield k.layers.GRU(3, activation="selu", reset_after=False, zero_output_for_mask=True, **ALL)
    yield k.layers.SimpleRNN(3, activation="softmax", return_sequences=True)


def both_ways(k):
    for mode in ("concat", "sum", "mul", "ave", None):
        yield k.layers.Bidirectional(k.layers.GRU(2, return_sequences=mode != "sum"), mode)
    yield k.layers.Bidirectional(k.layers.LSTM(2, **ALL))
    yield k.layers.Bidirectional(
        k.layers.SimpleRNN(2), backward_layer=k.layers.LSTM(2, go_backwards=True)
    )


def with_cells(k):
    yield k.layers.RNN(k.layers.LSTMCell(3), **ALL)
    cells = [
        k.layers.GRUCell(2),
        k.layers.LSTMCell(3),
        k.layers.SimpleRNNCell(2),
        k.layers.GRUCell(4),
    ]
    yield k.layers.RNN(cells, go_backwards=True, return_sequences=True)


def after_embedding(layers):
    return lambda k, ids: side_by_side(layers)(k, embedded(k, ids))


def with_initial_states(k, ids, state):
    x = embedded(k, ids)
    return [
        k.layers.LSTM(3, **ALL)(x, initial_state=[state, k.layers.Dense(3)(state)]),
        k.layers.GRU(3, activation="gelu")(x, initial_state=state),
        k.layers.Bidirectional(k.layers.GRU(3))(x, initial_state=[state, k.layers.Dense(3)(state)]),
    ]


def single_steps(k, x, state):
    step = k.layers.GlobalMaxPooling1D()(x)
    stack = k.layers.StackedRNNCells([k.layers.GRUCell(3), k.layers.SimpleRNNCell(3)])
    return [
        k.layers.LSTMCell(3)(step, states=[state, state])[1][1],
        k.layers.GRUCell(3)(step, states=[state])[0],
        k.layers.SimpleRNNCell(3)(step, states=[state])[0],
        stack(step, states=[[state], [state]])[0],
    ]


def convolutional(k, line, image, volume):
    return [
        k.layers.ConvLSTM1D(2, 2, strides=2, **ALL)(line),
        k.layers.ConvLSTM2D(2, (3, 2), padding="same", go_backwards=True, use_bias=False)(image),
        k.layers.ConvLSTM3D(2, 2, return_sequences=True)(volume),
    ]


test_recurrent = keras_test(
    keras_case("plain", side_by_side(recurrent_layers), SEQUENCE, needs=10, ops={"Loop": 0}),
    keras_case("masked", after_embedding(recurrent_layers), IDS, needs=11, ops={"Loop": 0}),
    keras_case("as loops", side_by_side(without_onnx_op), SEQUENCE, free=(0, 1), needs=11),
    keras_case("as masked loops", after_embedding(without_onnx_op), IDS, free=(0, 1), needs=11),
    keras_case("both ways", side_by_side(both_ways), SEQUENCE, free=(0, 1), needs=10),
    keras_case("masked both ways", after_embedding(both_ways), IDS, free=(0, 1), needs=11),
    keras_case(
        "two directions are one op",
        lambda k, x: k.layers.Bidirectional(k.layers.LSTM(3, return_sequences=True))(x),
        SEQUENCE,
        ops={"LSTM": 1, "Slice": 0},
        needs=10,
    ),
    keras_case(
        "two masked directions are one op",
        lambda k, ids: k.layers.Bidirectional(k.layers.GRU(3, return_sequences=True))(
            embedded(k, ids)
        ),
        IDS,
        ops={"GRU": 1, "ScatterND": 1},
        needs=11,
    ),
    keras_case("cells", after_embedding(with_cells), IDS, needs=11, ops={"Loop": 0}),
    keras_case("initial states", with_initial_states, IDS, STATE, needs=11),
    keras_case("single steps", single_steps, SEQUENCE, STATE, needs=9),
    keras_case(
        "convolutional",
        convolutional,
        floats(2, 3, 5, 2),
        floats(2, 3, 4, 4, 2),
        floats(2, 2, 3, 3, 3, 1),
        needs=11,
    ),
    keras_case(
        "time first",
        lambda k, x: k.layers.Bidirectional(
            k.layers.GRU(3, time_major=True, return_sequences=True)
        )(x),
        SEQUENCE,
        generations=(2,),
        needs=10,
    ),
)


def headed(k, query, value):
    attention = k.layers.MultiHeadAttention
    results = [
        attention(2, 3)(query, value),
        attention(2, 3, dropout=0.1, use_bias=False)(query, query, use_causal_mask=True),
        attention(2, 2, 3, output_shape=(2, 3))(query, value, value, return_attention_scores=True),
    ]
    if k is keras_of(3):
        grouped = k.layers.GroupQueryAttention
        results += [
            attention(2, 3, use_gate=True, sliding_window=2)(query, value),
            grouped(3, 4, 2, use_gate=True)(query, value, use_causal_mask=True),
            grouped(2, 2, 1)(query, value, return_attention_scores=True),
        ]
    return results


def single_headed(k, query, value):
    return [
        k.layers.Attention()([query, value]),
        k.layers.Attention(use_scale=True)(
            [query, value, k.layers.Dense(4)(value)], use_causal_mask=True
        ),
        k.layers.Attention(use_scale=True, score_mode="concat")(
            [query, value], return_attention_scores=True
        ),
        k.layers.AdditiveAttention()([query, value]),
        k.layers.AdditiveAttention(use_scale=False)([query, query], use_causal_mask=True),
    ]


def on_embedded(build):
    return lambda k, *ids: build(k, *(embedded(k, each) for each in ids))


test_attention = keras_test(
    keras_case("heads", headed, SEQUENCE, OTHER, free=(0, 1), needs=11),
    keras_case("masked heads", on_embedded(headed), IDS, OTHER_IDS[:, :5], needs=11),
    keras_case("one head", single_headed, SEQUENCE, OTHER, free=(0, 1), needs=11),
    keras_case("one masked head", on_embedded(single_headed), IDS, OTHER_IDS[:, :5], needs=11),
    keras_case(
        "given mask",
        lambda k, x, mask: k.layers.MultiHeadAttention(2, 3)(x, x, attention_mask=mask),
        SEQUENCE,
        floats(4, 6, 6) > 0,
        needs=9,
    ),
    keras_case(
        "over chosen axes",
        lambda k, x: [
            k.layers.MultiHeadAttention(2, 3, attention_axes=axes)(x, x) for axes in (None, (2,))
        ],
        floats(2, 3, 4, 5),
        needs=11,
    ),
)


def mean_after(layers):
    """The mean counts the steps that the mask leaves, and so shows what became of it."""

    def build(k, ids, other_ids):
        x, y = embedded(k, ids), embedded(k, other_ids)
        return [k.layers.GlobalAveragePooling1D()(result) for result in layers(k, x, y)]

    return build


def single_inputs(k, x, _):
    yield from (k.layers.Dense(2)(x), k.layers.Conv1D(2, 1)(x), k.layers.Dropout(0.5)(x))
    yield from (k.layers.BatchNormalization()(x), k.layers.LayerNormalization()(x))
    yield from (k.layers.PReLU()(x), k.layers.Identity()(x), k.layers.Reshape((6, 4))(x))
    yield k.layers.LSTM(2, return_sequences=True)(x)
    yield k.layers.Bidirectional(k.layers.GRU(2, return_sequences=True))(x)
    yield k.layers.TimeDistributed(k.layers.Dense(2))(x)
    yield k.layers.Attention()([x, x])
    cast = k.ops.cast if k is keras_of(3) else tf.cast
    yield from (cast(x, "float32"), cast(cast(x, "float64"), "float32"))
    yield k.layers.EinsumDense("abc,cd->abd", (None, 2))(x)
    yield k.Sequential([k.layers.Dense(2), k.layers.ReLU()])(x)


def merged_inputs(k, x, y):
    plain = k.layers.Conv1D(4, 1)(y)
    for kind in ("Add", "Subtract", "Average", "Maximum", "Minimum", "Multiply", "Concatenate"):
        yield getattr(k.layers, kind)()([x, y])
        yield getattr(k.layers, kind)()([plain, x])
    yield k.layers.Concatenate(1)([x, y])


def around_attention(k, x, y):
    """Which of these still see a mask depends on the order in which Keras runs them."""
    dropped = k.layers.Dropout(0.5)(x)
    attended = k.layers.MultiHeadAttention(1, 2)(dropped, y)
    yield from (attended, k.layers.Add()([x, attended]), k.layers.Dense(2)(x), y)
    yield k.layers.ReLU()(k.layers.ReLU()(k.layers.ReLU()(k.layers.Dense(2)(y))))


def with_masking_layer(k, x):
    masked = k.layers.Masking(2.0)(x)
    return [masked, k.layers.GRU(2)(masked), k.layers.GRU(2)(k.layers.Masking()(x))]


PADDED = np.where(IDS[..., None] == 0, 2, np.where(OTHER_IDS[..., None] == 0, 0, SEQUENCE))

test_masks = keras_test(
    keras_case("passed on", mean_after(single_inputs), IDS, OTHER_IDS, needs=11),
    keras_case("merged", mean_after(merged_inputs), IDS, OTHER_IDS, needs=11),
    keras_case("around attention", mean_after(around_attention), IDS, OTHER_IDS, needs=11),
    keras_case("by value", with_masking_layer, PADDED, needs=11),
    keras_case(
        "in a softmax",
        lambda k, x, mask: k.layers.Softmax()(x, mask=mask),
        STATE,
        np.array([[1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0]], bool),
        needs=9,
    ),
    keras_case(
        "made in each step",
        lambda k, ids: k.layers.TimeDistributed(k.layers.GRU(2))(
            k.layers.TimeDistributed(k.layers.Embedding(7, 4, mask_zero=True))(ids)
        ),
        np.stack([IDS, OTHER_IDS], 1),
        needs=11,
    ),
)


def stateful_case(generation):
    def build(k, x):
        y = k.layers.LSTM(3, stateful=True, return_sequences=True, name="lstm")(x)
        return k.layers.Bidirectional(k.layers.GRU(2, stateful=True))(y)

    return KerasCase(build, [SEQUENCE], generation, free=())


@pytest.mark.parametrize("generation", [3, 2])
def test_a_stateful_layer_takes_and_gives_its_state(generation):
    case = stateful_case(generation)
    model = case.model()
    converted = convert(case.save(model))
    assert list(converted.inputs)[1:3] == ["lstm/state_0", "lstm/state_1"]
    first = np.load("converted.onnx.state.npz")
    states = [first[name] for name in list(converted.inputs)[1:]]
    for x in (SEQUENCE, 2 * SEQUENCE, SEQUENCE):
        result, *states = converted(x, *states)
        assert_same([result], predict(model, [x]))


def test_reset_state_starts_each_run_from_zeros():
    case = stateful_case(3)
    model = case.model()
    assert_same(convert(case.save(model), "--reset-state")(SEQUENCE), predict(model, [SEQUENCE]))


def test_a_stateful_convolutional_layer_is_refused():
    case = KerasCase(
        lambda k, x: k.layers.ConvLSTM1D(2, 2, stateful=True)(x), [floats(2, 3, 5, 2)], 2, free=()
    )
    assert "can be stateful" in refusal(4, case.save(case.model()))
