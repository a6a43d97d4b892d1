"""Rescaling, Normalization, Discretization and CategoryEncoding."""

import numpy as np
from harness.graphs import floats, ints, positives
from harness.keras_cases import keras_case, keras_test

PIXELS = (positives(2, 4, 5, 3) * 60).astype(np.uint8)
BOUNDARIES = [-1.0, 0.0, 0.1, 2.0]
ON_BOUNDARIES = np.float32([[-1, 0, 0.1], [2, -5, 7], [np.nan, np.inf, 0.05]])
MODES = ("multi_hot", "count")


def unchanged(model):
    pass


def rescalings(keras, x):
    layer = keras.layers.Rescaling
    return [
        layer(1 / 255)(x),
        layer(1 / 127.5, offset=-1)(x),
        layer([0.1, 0.2, 0.3], offset=[1.0, 2.0, 3.0])(x),
        layer(0.1, dtype="mixed_float16")(x),
        layer(0.1, 0.7, dtype="float64")(x),
    ]


def adapted(layer, data):
    layer.adapt(data)
    return layer


def normalizations(keras, x):
    layer = keras.layers.Normalization
    data = floats(9, 4, 3) * 3 + 1
    data[..., 0] = 2
    return [
        *(adapted(layer(axis=axis), data)(x) for axis in (-1, 1, (2, 1), None)),
        adapted(layer(invert=True), data)(x),
        layer(mean=[1.0, 2.0, 3.0], variance=[4.0, 0.5, 6.0])(x),
        adapted(layer(axis=1), data[:, 0])(x) if keras.__name__ == "keras" else x + 1,
        layer(mean=3.0, variance=2.0, axis=None)(x),
        layer(mean=[1.0, 2.0, 3.0, 4.0], variance=[4.0, 0.5, 6.0, 1.0], axis=1)(x),
        layer(mean=[1.0, 2.0, 3.0], variance=[4.0, 0.5, 6.0], axis=(1, 2))(x),
    ]


def discretizations(keras, x, column):
    layer = keras.layers.Discretization
    return [
        layer(BOUNDARIES)(x),
        layer(BOUNDARIES, output_mode="one_hot")(column),
        *(layer(BOUNDARIES, output_mode=mode)(x) for mode in MODES),
    ]


def adapted_bins(keras, x):
    layer = keras.layers.Discretization
    data = floats(500, 1)
    return [
        *(adapted(layer(num_bins=bins), data)(x) for bins in (2, 7, 49)),
        adapted(layer(num_bins=9), data[:4])(x),
    ]


def encodings(keras, ids, column, vector, weights):
    layer = keras.layers.CategoryEncoding
    return [
        *(layer(5, mode)(x) for mode in MODES for x in (ids, vector)),
        *(layer(5, "one_hot")(x) for x in (column, vector)),
        layer(5, "count")(ids, count_weights=weights),
        keras.layers.Dense(2)(layer(5, "count", sparse=True)(ids)),
        layer(5, "count", dtype="mixed_float16" if keras.__name__ == "keras" else "int32")(ids),
    ]


def many_categories(keras, ids, weights):
    layer = keras.layers.CategoryEncoding
    return [*(layer(300, m)(ids) for m in MODES), layer(300, "count")(ids, count_weights=weights)]


def encodings_of_more_axes(keras, ids):
    return [keras.layers.CategoryEncoding(4, mode)(ids) for mode in ("one_hot", *MODES)]


IDS = ints([[0, 4, 4], [1, 2, 3]])

test_layer = keras_test(
    keras_case("rescaling", rescalings, PIXELS, free=(0, 1, 2)),
    keras_case("normalization", normalizations, floats(2, 4, 3), prepare=unchanged),
    keras_case(
        "discretization",
        discretizations,
        ON_BOUNDARIES,
        ON_BOUNDARIES[:, :1],
        prepare=unchanged,
    ),
    keras_case(
        "adapted_bins", adapted_bins, floats(40, 50), needs=9, prepare=unchanged, path="m.keras"
    ),
    keras_case(
        "adapted_bins_h5", adapted_bins, floats(40, 50), needs=9, prepare=unchanged, generations=[2]
    ),
    keras_case("encoding", encodings, IDS, IDS[:, :1], IDS[1], floats(2, 3)),
    keras_case("many_categories", many_categories, IDS * 70, floats(2, 3), needs=11),
    keras_case(
        "encoding_of_more_axes",
        encodings_of_more_axes,
        ints([[[0, 1], [3, 1], [-1, 9]]] * 2),
        generations=[3],
    ),
)
