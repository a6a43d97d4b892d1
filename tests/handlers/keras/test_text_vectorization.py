"""TextVectorization with punctuation, characters and n-grams, in Keras files and SavedModels."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.keras_cases import KerasCase, keras_case, predict

CORPUS = np.array(["The cat sat on the mat.", "É dog, a Cat's tail", "the cat"], object)
TEXTS = np.array(
    [["The cat,\tsat  on\nthe MAT!"], [""], ["?! ..."], ["É dog,\u00a0a cat's\x1f 日本 "], ["cat"]],
    object,
)


def vectorized(*settings):
    def build(keras, x):
        layers = [keras.layers.TextVectorization(**options) for options in settings]
        for layer in layers:
            layer.adapt(CORPUS)
        return [layer(x) for layer in layers]

    return build


WORDS = vectorized(
    {"ngrams": 2},
    {"standardize": None, "ngrams": (3, 1), "output_mode": "tf_idf"},
    {"standardize": "lower", "split": None, "ngrams": 2, "output_sequence_length": 2},
)
CHARACTERS = vectorized(
    {"standardize": "strip_punctuation", "split": "character", "ngrams": 2, "output_mode": "count"}
)


def case(name, build, **options):
    return keras_case(name, build, TEXTS, path="m.keras", prepare=lambda _: None, **options)


def check(case: KerasCase, model, path):
    converted = convert(path)
    for arrays in (case.arrays, [TEXTS[1:3]]):
        expected = predict(model, arrays)
        for results in converted.in_each_runtime(*arrays):
            assert_same(results, expected)


@pytest.mark.parametrize(
    "case", [*case("words", WORDS), *case("characters", CHARACTERS, generations=[3])]
)
def test_keras_file(case):
    model = case.model()
    check(case, model, case.save(model))


def test_saved_model_with_ragged_and_sparse_results():
    import keras

    ragged = keras.layers.TextVectorization(ragged=True, ngrams=2)
    sparse = keras.layers.TextVectorization(None, "lower", output_mode="count", sparse=True)
    module = tf.Module()
    module.layers = [ragged, sparse]
    for layer in module.layers:
        layer.adapt(CORPUS)
    module.tables = [layer._lookup_layer.lookup_table for layer in module.layers]

    @tf.function(input_signature=[tf.TensorSpec([None, 1], tf.string)])
    def serve(x):
        return {"a": ragged(x), "b": sparse(x)}

    tf.saved_model.save(module, "saved", serve)
    expected = [y.numpy() for y in tf.nest.flatten(serve(TEXTS), expand_composites=True)]
    for results in convert("saved").in_each_runtime(TEXTS):
        assert_same(results, expected)
