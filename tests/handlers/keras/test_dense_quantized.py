"""Layers after quantize(), in each of Keras's modes."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from harness.converter import convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase, keras_case, keras_of, keras_test, randomize
from harness.keras_edits import as_version

X = floats(2, 3, 9)
IDS = ints([[0, 6, 2], [3, 3, 1]])
EQUATIONS = [
    ("abc,cde->abde", (3, 2, 5), "de"),
    ("abc,bcd->ad", 5, None),
    ("abc,dc->adb", (5, 3), "d"),
    ("abc,bcd->abd", (3, 5), "bd"),
    ("...c,cd->...d", 5, "d"),
]


def products(keras, x):
    layers = keras.layers
    return [
        layers.Dense(5, "tanh")(x),
        layers.Dense(4, use_bias=False)(x),
        *(layers.EinsumDense(*equation[:2], None, equation[2])(x) for equation in EQUATIONS),
    ]


def tables(keras, ids, x):
    layer = keras.layers.ReversibleEmbedding
    both = [layer(7, 9, logit_soft_cap=2.0), layer(7, 9, tie_weights=False)]
    results = [y for each in both for y in (each(ids), each(x, reverse=True))]
    return [keras.layers.Embedding(7, 5)(ids), *results]


def attention(keras, x):
    return keras.layers.MultiHeadAttention(2, 3, output_shape=5)(x, x)


def ternaries(keras, x):
    return [keras.layers.Dense(7)(x), keras.layers.TernaryDense(11, 0.2, use_bias=False)(x)]


def quantized(mode, **options):
    def prepare(model):
        quantizers = keras_of(3).quantizers
        if options.get("activation_quantizer"):
            options["activation_quantizer"] = quantizers.AbsMaxQuantizer(value_range=(-50, 50))
        config = getattr(quantizers, f"{mode.title()}QuantizationConfig") if options else None
        with mock.patch("gc.collect"):  # It takes most of the time.
            randomize(model).quantize(mode, config=config and config(**options))

    return prepare


def calibrated(mode):
    """Random levels, scales and groups stand in for what a calibration finds."""

    def build(keras, x):
        policy = f"{mode}_from_float32"
        return [
            keras.layers.Dense(5, dtype=policy)(x),
            *(keras.layers.EinsumDense(*e[:2], None, e[2], dtype=policy)(x) for e in EQUATIONS),
        ]

    return build


def fill_levels(model):
    rng = np.random.default_rng(0)
    for layer in randomize(model).layers[1:]:
        layer.quantized_kernel.assign(rng.integers(0, 256, layer.quantized_kernel.shape))
        layer.kernel_zero.assign(rng.integers(0, 4, layer.kernel_zero.shape))
        layer.g_idx.assign(rng.integers(0, layer.kernel_zero.shape[0], layer.g_idx.shape))


def case_in_keras_3(name, build, *arrays, prepare):
    needs = 11 if "int8" in name or "rounded" in name else 7
    return keras_case(name, build, *arrays, generations=[3], prepare=prepare, needs=needs)


MODES = {
    "int8": quantized("int8"),
    "int8_weights_only": quantized("int8", activation_quantizer=None),
    "int4_by_channel": quantized("int4", block_size=-1),
    "int4_rounded_input": quantized("int4", block_size=-1, activation_quantizer=True),
    "int4_in_groups": quantized("int4", block_size=4),
}

test_layer = keras_test(
    *(case_in_keras_3(name, products, X, prepare=MODES[name]) for name in MODES),
    *(case_in_keras_3(f"{name}_tables", tables, IDS, X, prepare=MODES[name]) for name in MODES),
    *(
        case_in_keras_3(f"{name}_attention", attention, X, prepare=MODES[name])
        for name in ("int8", "int4_by_channel", "int4_in_groups")
    ),
    case_in_keras_3("ternary", ternaries, X, prepare=quantized("ternary")),
    *(
        case_in_keras_3(mode.replace("/", "_"), calibrated(mode), X, prepare=fill_levels)
        for mode in ("gptq/2/4", "gptq/4/4", "gptq/8/-1", "awq/4/4")
    ),
)


def large_layers(keras, ids):
    x = keras.layers.Dense(256)(keras.layers.Embedding(256, 256)(ids))
    return keras.layers.EinsumDense("abc,cde->abde", (3, 4, 64))(x)


@pytest.mark.parametrize(("mode", "bits", "integer_products"), [("int8", 8, 2), ("int4", 4, 0)])
def test_weights_stay_narrow(mode, bits, integer_products):
    case = KerasCase(large_layers, [IDS], 3, prepare=quantized(mode))
    model = convert(case.save(case.model()), "--opset", 21)
    assert model.ops["MatMulInteger"] == integer_products
    assert Path(model.path).stat().st_size < 1.2 * 3 * 256 * 256 * bits / 8


def test_warns_that_an_attention_layer_has_no_quantization_config():
    case = KerasCase(attention, [X], 3, prepare=quantized("int8"))
    path = case.save(case.model())
    assert "the default is assumed" in convert(path).messages
    assert "is assumed" not in convert(as_version(path, "3.12.0")).messages
    assert "leaves out its scales" in refusal(4, as_version(path, "3.7.0"))


@pytest.mark.parametrize(
    ("mode", "path", "reason"),
    [
        ("float8", "m.keras", "'float8' is not supported"),
        ("int8", "m.h5", "save the model as .keras"),
    ],
)
def test_refusal(mode, path, reason):
    case = KerasCase(products, [X], 3, prepare=quantized(mode), path=path)
    assert reason in refusal(4, case.save(case.model()))
