"""LSTMs, RNNs and SVDF, whose state must carry over several runs."""

import functools
import itertools

import numpy as np
from harness.graphs import floats
from harness.tflite_cases import case, cases_test, graph_case
from harness.tflite_models import options_of, quantization
from harness.tflite_operands import const, levels, result, variable, weights

BATCH, STEPS, FEATURES, CELLS, PROJECTED = 2, 4, 3, 5, 4
STEP = floats(BATCH, FEATURES)
SEQUENCE = floats(BATCH, STEPS, FEATURES)
TIME_FIRST = floats(STEPS, BATCH, FEATURES)
HYBRID = ("float", "hybrid")
stateful = functools.partial(case, has_state=True, fixed=(-1,), activation="TANH")


def drawer(seed):
    """Gives other numbers on each call."""
    seeds = itertools.count(100 * seed)
    return lambda *shape: floats(*shape, seed=next(seeds)) / 2


def gates(make, coupled=False, count=4):
    """A coupled input gate is 1 - the forget gate, and has no weights."""
    return [None if coupled and gate == 0 else make() for gate in range(count)]


def lstm(
    coupled=False, peepholes=False, projects=False, norms=False, diagonal=False, seed=0, gain=1
):
    """The operands after the data."""
    draw = drawer(seed)
    outputs = PROJECTED if projects else CELLS
    return [
        *gates(lambda: weights(gain * draw(CELLS, FEATURES)), coupled),
        *gates(
            lambda: const(draw(CELLS)) if diagonal else weights(gain * draw(CELLS, outputs)),
            coupled,
        ),
        *gates(lambda: weights(draw(CELLS)) if peepholes else None, coupled, 3),
        *gates(lambda: const(draw(CELLS)), coupled),
        *([weights(draw(outputs, CELLS)), const(draw(outputs))] if projects else [None, None]),
        variable(BATCH, outputs),
        variable(BATCH, CELLS),
        *gates(lambda: const(draw(CELLS)) if norms else None, coupled),
    ]


VARIANTS = {
    "plain": ({}, {}),
    "coupled": ({"coupled": True, "peepholes": True}, {}),
    "peepholes": ({"peepholes": True}, {}),
    "projection": ({"projects": True}, {"proj_clip": 0.3}),
    "norms": ({"norms": True}, {}),
    "clipped": ({}, {"cell_clip": 0.4, "proj_clip": 0.1}),
    "relu": ({}, {"activation": "RELU"}),
    "relu6": ({}, {"activation": "RELU6"}),
}
SEQUENCE_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
AS_LSTM = {"LSTM": 1, "Loop": 0}

test_lstms = cases_test(
    [
        *(
            stateful(f"LSTM {name}", STEP, *lstm(**parts), kinds=HYBRID, **options)
            for name, (parts, options) in VARIANTS.items()
        ),
        *(
            stateful(f"{SEQUENCE_LSTM} {name}", SEQUENCE, *lstm(**parts), **options)
            for name, (parts, options) in VARIANTS.items()
        ),
        stateful("LSTM of an old file", STEP, *lstm()[:19]),
        stateful(
            f"{SEQUENCE_LSTM} time major",
            TIME_FIRST,
            *lstm(),
            time_major=True,
            kinds=HYBRID,
            ops=AS_LSTM,
        ),
        stateful(
            f"{SEQUENCE_LSTM} diagonal",
            SEQUENCE,
            *lstm(diagonal=True),
            diagonal_recurrent_tensors=True,
        ),
        case(
            f"{SEQUENCE_LSTM} clip out of reach",
            SEQUENCE,
            *lstm(),
            activation="TANH",
            cell_clip=10,
            flags=("--reset-state",),
            fixed=(1, 2),
            ops=AS_LSTM,
        ),
        case(
            f"{SEQUENCE_LSTM} reset",
            SEQUENCE,
            *lstm(projects=True),
            activation="TANH",
            flags=("--reset-state",),
        ),
        case(
            "LSTM basic",
            STEP,
            floats(BATCH, CELLS),
            const(floats(4 * CELLS, FEATURES + CELLS)),
            const(floats(4 * CELLS)),
            floats(BATCH, CELLS, seed=1),
            gives=[np.float32] * 4,
            activation="TANH",
            kernel_type="BASIC",
            fixed=(-1,),
        ),
        stateful(
            "LSTM basic with state",
            STEP,
            variable(BATCH, CELLS),
            const(floats(4 * CELLS, FEATURES + CELLS)),
            const(floats(4 * CELLS)),
            variable(BATCH, CELLS),
            gives=[np.float32] * 4,
            kernel_type="BASIC",
        ),
    ]
)

DATA_SCALE, HIDDEN_SCALE, HIDDEN_ZERO = 0.025, 0.008, 3


def integer_lstm(name, x, parts=None, dequantizes=False, scales_differ=False, **options):
    """int8 data and weights, with a cell of 16 bits."""
    op = name.split()[0]
    operands = lstm(**parts or {})
    for i, operand in enumerate(operands):
        if operand and (i < 8 or i == 15):
            operands[i] = operand.symmetric()
        elif operand and (i < 11 or i > 18):
            operands[i] = operand.with_levels(np.int16, 2**-13)
    for gate in range(4):
        norm, inputs = operands[19 + gate], operands[gate]
        if inputs:
            scale = norm.scale / 1024 if norm else inputs.scale * DATA_SCALE
            operands[11 + gate] = operands[11 + gate].with_levels(np.int32, scale)
    if operands[16]:
        operands[16] = operands[16].with_levels(np.int32, operands[15].scale / 128)
    operands[17] = operands[17].with_levels(np.int8, HIDDEN_SCALE, HIDDEN_ZERO)
    operands[18] = operands[18].with_levels(np.int16, 2**-12)

    def add_operator(graph, inputs, outputs):
        operator = graph.op(op, inputs, outputs, options_of(op, **{"activation": "TANH"} | options))
        hidden = quantization(1 / 128) if operands[15] else quantization(HIDDEN_SCALE, HIDDEN_ZERO)
        if scales_differ:
            hidden = quantization(0.007, -20)
        operator.intermediates = [
            *(graph.tensor([0], np.int16, quantization=quantization(2**-12)) for _ in range(4)),
            graph.tensor([0], np.int8, quantization=hidden),
        ]

    return graph_case(
        name.replace(" ", "_"),
        add_operator,
        levels(x, np.int8, DATA_SCALE, -5),
        *operands,
        gives=result(np.int8, *((0.012, 11) if scales_differ else (HIDDEN_SCALE, HIDDEN_ZERO))),
        has_state=True,
        fixed=None,
        flags=("--dequantize",) * dequantizes,
        # A state that is one level off comes back through the weights.
        levels_off=2,
    )


test_integer_lstms = cases_test(
    [
        *(
            integer_lstm(f"LSTM {name}", STEP, parts, **options)
            for name, (parts, options) in VARIANTS.items()
        ),
        integer_lstm(SEQUENCE_LSTM, SEQUENCE, cell_clip=10),
        integer_lstm(
            f"{SEQUENCE_LSTM} time major", TIME_FIRST, {"projects": True}, time_major=True
        ),
        integer_lstm(f"{SEQUENCE_LSTM} dequantized", SEQUENCE, dequantizes=True),
        integer_lstm(f"{SEQUENCE_LSTM} three scales", SEQUENCE, scales_differ=True),
        integer_lstm("LSTM saturating", STEP, {"gain": 20}),
        case(
            "LSTM basic",
            levels(STEP / 3, np.uint8, 1 / 128, 128),
            levels(floats(BATCH, CELLS) / 3, np.uint8, 1 / 128, 128),
            levels(floats(4 * CELLS, FEATURES + CELLS), np.uint8, 0.02, 120, "constant"),
            levels(floats(4 * CELLS), np.int32, 0.02 / 128, role="constant"),
            levels(floats(BATCH, CELLS, seed=1), np.int16, 2**-11),
            gives=[
                result(np.uint8, 1 / 128, 128),
                result(np.int16, 2**-11),
                result(np.uint8, 1 / 128, 128),
                result(np.int16, 2**-12),
            ],
            activation="TANH",
            kernel_type="BASIC",
            fixed=None,
        ),
    ]
)


def both_lstms(name, x, second=None, weighs_second=False, parts=None, **options):
    forward, backward = (lstm(**parts or {}, seed=seed) for seed in (1, 2))
    draw = drawer(3)
    coupled = forward[0] is None
    more = [
        gates(lambda: weights(draw(CELLS, FEATURES)) if weighs_second else None, coupled)
        for _ in range(2)
    ]
    operands = [
        *forward[:17],
        *backward[:17],
        *forward[17:19],
        *backward[17:19],
        second,
        *more[0],
        *more[1],
    ]
    gives = [np.float32] * (1 if options.get("merge_outputs") else 2)
    options.setdefault("time_major", x is TIME_FIRST)
    return stateful(f"BIDIRECTIONAL_SEQUENCE_LSTM {name}", x, *operands, gives=gives, **options)


def rnn(seed=0):
    draw = drawer(seed)
    return [
        weights(draw(CELLS, FEATURES)),
        weights(draw(CELLS, CELLS) / 2),
        const(draw(CELLS)),
        variable(BATCH, CELLS),
    ]


def both_rnns(name, x, second=None, weighs_second=False, **options):
    more = [
        weights(floats(CELLS, FEATURES, seed=seed)) if weighs_second else None for seed in (1, 2)
    ]
    gives = [np.float32] * (1 if options.get("merge_outputs") else 2)
    return stateful(
        f"BIDIRECTIONAL_SEQUENCE_RNN {name}",
        x,
        *rnn(1),
        *rnn(2),
        second,
        *more,
        gives=gives,
        time_major=x is TIME_FIRST,
        **options,
    )


test_both_directions = cases_test(
    [
        *(
            each
            for both in (both_lstms, both_rnns)
            for each in (
                both("apart", SEQUENCE, kinds=HYBRID),
                # With the batch first, LiteRT's merged LSTM reads beyond its states.
                both("merged", TIME_FIRST, merge_outputs=True),
                both("second input", TIME_FIRST, -TIME_FIRST[::-1], True),
                both("input for each direction", TIME_FIRST, -TIME_FIRST[::-1]),
                both("relu6", SEQUENCE, activation="RELU6"),
            )
        ),
        both_lstms("batch-major input for each direction", SEQUENCE, -SEQUENCE[::-1]),
        both_rnns("batch-major second input", SEQUENCE, -SEQUENCE[::-1], True),
        both_lstms("batch-major second input", SEQUENCE, -SEQUENCE[::-1], True),
        both_rnns("batch-major merged", SEQUENCE, merge_outputs=True),
        both_lstms(
            "all parts",
            TIME_FIRST,
            -TIME_FIRST,
            True,
            {"coupled": True, "peepholes": True, "projects": True},
            cell_clip=0.5,
            proj_clip=0.4,
            merge_outputs=True,
        ),
    ]
)

FILTERS, MEMORY = 6, 2
SVDF = [weights(floats(FILTERS, FEATURES)), weights(floats(FILTERS, MEMORY))]
MEMORIES = variable(BATCH, FILTERS * MEMORY)

test_rnns = cases_test(
    [
        *(
            stateful(f"RNN {each}", STEP, *rnn(), activation=each, kinds=HYBRID)
            for each in ("NONE", "RELU", "RELU_N1_TO_1", "TANH")
        ),
        *(
            stateful(f"UNIDIRECTIONAL_SEQUENCE_RNN {each}", SEQUENCE, *rnn(), activation=each)
            for each in ("NONE", "RELU", "RELU6")
        ),
        stateful(
            "UNIDIRECTIONAL_SEQUENCE_RNN time major",
            TIME_FIRST,
            *rnn(),
            time_major=True,
            kinds=HYBRID,
            ops={"RNN": 1},
        ),
        stateful("RNN sign", STEP, *rnn(), activation="SIGN_BIT"),
        stateful(
            "SVDF", STEP, *SVDF, const(floats(3)), MEMORIES, rank=2, activation="RELU", kinds=HYBRID
        ),
        stateful("SVDF without bias", STEP, *SVDF, None, MEMORIES, rank=1),
        stateful(
            "SVDF without memory",
            STEP,
            SVDF[0],
            const(floats(FILTERS, 1)),
            None,
            variable(BATCH, FILTERS),
            rank=3,
            activation="NONE",
        ),
        *(
            stateful(
                f"SVDF int8 {flags}",
                levels(STEP, np.int8, DATA_SCALE, -5),
                SVDF[0].symmetric(),
                SVDF[1].with_levels(np.int16, 2**-10),
                levels(floats(3), np.int32, 2**-20, role="constant"),
                MEMORIES.with_levels(np.int16, 2**-10),
                gives=result(np.int8, 0.08, 10),
                rank=2,
                activation="RELU",
                flags=flags,
            )
            for flags in ((), ("--dequantize",))
        ),
    ]
)
