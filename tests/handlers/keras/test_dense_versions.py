"""The layouts in which older versions of Keras store quantized weights."""

import numpy as np
import pytest
from harness.converter import assert_same, convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase, predict, randomize
from harness.keras_edits import as_version, editing

X = floats(2, 7)
VARS = "layers/dense/vars"
RNG = np.random.default_rng


def saved_dense(mode, prepare):
    def build(keras, x):
        return keras.layers.Dense(6, dtype=f"{mode}_from_float32")(x)

    case = KerasCase(build, [X], 3, prepare=lambda model: prepare(randomize(model).layers[1]))
    model = case.model()
    return case.save(model), predict(model, [X])


def small_levels(layer):
    levels = next(weight for weight in layer.weights if weight.dtype == "int8")
    levels.assign(RNG(0).integers(-8, 8, levels.shape))


def calibrated(layer):
    layer.quantized_kernel.assign(RNG(0).integers(0, 256, layer.quantized_kernel.shape))
    layer.kernel_zero.assign(RNG(1).integers(0, 16, layer.kernel_zero.shape))
    layer.g_idx.assign([0, 1, 1, 0, 0, 1, 0])


def test_int8_of_3_1_has_the_bias_first():
    path, expected = saved_dense("int8", small_levels)
    with editing(path, "3.1.1") as file:
        for old, new in [("0", "kernel"), ("1", "0"), ("kernel", "1")]:
            file.weights[VARS].move(old, new)
    assert_same(convert(path)(X), expected)


def test_int4_before_3_14_packs_rows_and_rounds_its_input():
    def packed(levels):
        levels = np.pad(levels, [(0, 1), (0, 0)])
        return levels[::2] & 15 | levels[1::2] << 4

    path, expected = saved_dense("int8", small_levels)
    with editing(path, "3.12.0") as file:
        file.layers[1]["dtype"] = "int4_from_float32"
        file.replace_weight(f"{VARS}/0", packed)
    assert_same(convert(path)(X), expected)


def test_gptq_before_3_16_is_transposed():
    path, expected = saved_dense("gptq/4/4", calibrated)
    with editing(path, "3.13.2") as file:
        for number in (1, 2, 3):
            file.replace_weight(f"{VARS}/{number}", np.transpose)
    assert_same(convert(path)(X), expected)


def test_refuses_gptq_without_its_zero_points():
    path, _ = saved_dense("gptq/4/4", calibrated)
    with editing(path, "3.15.1") as file:
        del file.weights[f"{VARS}/3"]
        file.weights[VARS].move("4", "3")
    assert "lacks the zero points" in refusal(4, path)


def test_refuses_a_group_without_a_scale():
    path, _ = saved_dense("gptq/4/4", calibrated)
    with editing(path) as file:
        file.replace_weight(f"{VARS}/4", lambda groups: groups + 1)
    assert "names a group that has no scale" in refusal(3, path)


@pytest.mark.parametrize(("version", "rows"), [("3.2.1", [0, 2]), ("3.3.3", [2, 2])])
def test_a_negative_id_was_clipped_before_3_3(version, rows):
    ids = ints([-1, 2])
    case = KerasCase(lambda keras, x: keras.layers.Embedding(3, 2)(x), [ids], 3)
    model = case.model()
    converted = convert(as_version(case.save(model), version))
    assert_same(converted(ids), [model.get_weights()[0][rows]])
