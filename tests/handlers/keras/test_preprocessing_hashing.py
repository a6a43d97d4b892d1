"""Hashing, HashedCrossing, lookups that hash unknown tokens, and FeatureSpace."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase, keras_case, keras_of, keras_test, predict, save

EXTENSIONS = ("--extra_opset", "ai.onnx.contrib:1")
IDS = np.int64([[12, 0, -7], [2**60, 12, -(2**63)]])
WORDS = np.array([["b"], [""], ["日本"], ["a"]], object)


def hashed(keras, x, column, vector):
    layer, crossing = keras.layers.Hashing, keras.layers.HashedCrossing
    return [
        layer(1000, salt=[1, 2])(x),
        layer(1, mask_value=0, dtype="int32")(x),
        layer(100, mask_value=12, output_mode="multi_hot")(x),
        layer(3, output_mode="count")(x),
        layer(5, output_mode="one_hot")(column),
        crossing(1000)((column, column * 2)),
        crossing(5, output_mode="one_hot")((vector, vector)),
    ]


def only_in_keras3(keras, x, reals):
    def lookup(**options):
        options |= {"vocabulary": [12, 5], "num_oov_indices": 50, "oov_method": "farmhash"}
        return keras.layers.IntegerLookup(**options)(x)

    hashing = keras.layers.Hashing(9, mask_value=0.5, output_mode="one_hot")
    return [lookup(mask_token=0), lookup(salt=7), hashing(reals)]


test_hashing = keras_test(
    keras_case("hashed", hashed, IDS, ints([[3], [-4]]), IDS[:, 0], needs=11),
    keras_case(
        "only_in_keras3",
        only_in_keras3,
        IDS,
        np.float32([[0.5, -2.7, 1e9]]),
        generations=[3],
        needs=11,
    ),
)


@pytest.mark.parametrize("generation", [3, 2])
def test_hashes_strings_with_the_extensions(generation):
    def layers(keras, words, ids):
        return [
            keras.layers.Hashing(1000, mask_value="", salt=3)(words),
            keras.layers.HashedCrossing(1000)((words, ids)),
            keras.layers.StringLookup(vocabulary=["a"], num_oov_indices=50)(words),
        ]

    case = KerasCase(layers, [WORDS, ints([[1], [2], [3], [4]])], generation)
    model = case.model()
    path = case.save(model)
    assert " ".join(EXTENSIONS) in refusal(4, path)
    assert_same(convert(path, *EXTENSIONS)(*case.arrays), predict(model, case.arrays))


# Not in the order of their names, as Keras numbers their weights in the order given.
FEATURES = {
    "size": ("float_normalized", floats(4, 1) * 9),
    "shop": ("integer_categorical", ints([[4], [9], [9], [1]])),
    "user": ("integer_hashed", ints([[-(2**31)], [0], [77], [123456]])),
    "age": ("float_normalized", floats(4, 1, seed=1) + 5),
    "day": ("integer_categorical", ints([[1], [2], [3], [4]])),
    "town": ("string_categorical", WORDS),
    "price": ("float_discretized", floats(4, 1, seed=2)),
    "rate": ("float", floats(4, 1, seed=3)),
}


def adapted_space(keras, **options):
    """With its data, in the order of the model's inputs."""
    kinds = {name: kind for name, (kind, _) in FEATURES.items()}
    space = keras.utils.FeatureSpace(kinds, num_discretization_bins=3, **options)
    data = {
        name: tf.cast(tf.constant(FEATURES[name][1]), port.dtype)
        for name, port in sorted(space.inputs.items())
    }
    space.adapt(tf.data.Dataset.from_tensors(data))
    return space, data


def results_of(path, data):
    model = convert(path)
    assert list(model.inputs) == list(data)
    return model(*(WORDS if x.dtype == tf.string else x for x in data.values()))


@pytest.mark.parametrize("generation", [3, 2])
def test_a_feature_space_as_a_file_in_a_model_and_exported(generation):
    keras = keras_of(generation)
    space, data = adapted_space(keras, crosses=[("user", "town"), ("shop", "price")])
    expected = [np.asarray(space(data))]
    assert_same(results_of(save(space, "space.keras"), data), expected)

    if generation == 3:
        model = keras.Sequential([space, keras.layers.Dense(2)])
    else:
        inputs = {name: keras.Input([1], dtype=x.dtype, name=name) for name, x in data.items()}
        model = keras.Model(inputs, keras.layers.Dense(2)(space(inputs)))
    scores = [np.asarray(model(data))]
    assert_same(results_of(save(model, "model.keras"), data), scores)

    specs = {name: tf.TensorSpec([None, 1], x.dtype, name) for name, x in data.items()}
    module = tf.Module()
    module.serve = tf.function(lambda features: space(features), input_signature=[specs])
    module.used = [
        getattr(layer, part, None)
        for layer in space.preprocessors.values()
        for part in ("lookup_table", "variables")
    ]
    tf.saved_model.save(module, "exported", module.serve)
    assert_same(results_of("exported", data), expected)


def test_a_feature_space_that_gives_a_dict():
    keras = keras_of(3)
    cross = keras.utils.FeatureSpace.cross(("user", "day"), 1000, output_mode="int")
    space, data = adapted_space(keras, output_mode="dict", crosses=[cross])
    expected = [np.asarray(y) for _, y in sorted(space(data).items())]
    assert_same(results_of(save(space, "space.keras"), data), expected)


@pytest.mark.parametrize("path", ["columns.keras", "columns.h5"])
def test_feature_columns_with_weights_are_sent_to_a_saved_model(path):
    keras = keras_of(2)
    ids = tf.feature_column.categorical_column_with_hash_bucket("id", 5, tf.int64)
    inputs = {"id": keras.Input([1], dtype="int64", name="id")}
    features = keras.layers.DenseFeatures([tf.feature_column.embedding_column(ids, 2)])(inputs)
    assert "export a SavedModel" in refusal(4, save(keras.Model(inputs, features), path))
