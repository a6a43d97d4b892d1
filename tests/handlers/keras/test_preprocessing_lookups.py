"""IntegerLookup, StringLookup and TextVectorization."""

from pathlib import Path

import numpy as np
from harness.converter import assert_same, convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase, keras_case, keras_test, predict, save

MODES = ("int", "multi_hot", "count", "tf_idf")
NUMBERS = np.int64([[12, 0, 7, -3], [2**60, 12, 12, -8]])
WORDS = np.array([["b", "", "zz", "é"], ["a", "a", "[UNK]", "b"]], object)
# Keras splits its file of tokens at some of these when it loads it.
ODD_TOKENS = ["a\r", "\r", " a ", "a\u2028b", "\x0b", "日本", "a\x00b", "\\n", '"', "\ufeff"]
TEXTS = np.array([["The cat\tsat  on\nthe MAT"], [""], ["É dog, a cat "]], object)


def unchanged(model):
    pass


def lookup_case(name, build, *arrays, **options):
    return keras_case(name, build, *arrays, prepare=unchanged, **{"needs": 9, **options})


def idf_for(mode, tokens):
    return {"idf_weights": np.arange(1.0, len(tokens) + 1) / 4} if mode == "tf_idf" else {}


def adapted(layer, data):
    layer.adapt(data)
    return layer


def given_integers(keras, x):
    def layer(mode="int", tokens=(12, -3, 2**60), **options):
        options |= idf_for(mode, tokens)
        return keras.layers.IntegerLookup(vocabulary=list(tokens), output_mode=mode, **options)(x)

    return [
        *(layer(mode, mask_token=0) for mode in MODES),
        *(layer(mode, num_oov_indices=3, mask_token=0) for mode in MODES),
        layer("tf_idf", max_tokens=7, pad_to_max_tokens=True),
        layer("tf_idf", tokens=(-1, 12, 7)),
        layer(tokens=(0, -1, 7), mask_token=0),
        layer(tokens=np.unique(NUMBERS).tolist(), num_oov_indices=0),
    ]


def given_strings(keras, x, column):
    def layer(mode, **options):
        tokens = ["a", "é", "b\x00"]
        options |= idf_for(mode, tokens)
        return keras.layers.StringLookup(vocabulary=tokens, output_mode=mode, **options)

    return [
        *(layer(mode, mask_token="")(x) for mode in MODES),
        layer("int")(x),
        layer("one_hot", mask_token="")(column),
    ]


def adapted_lookups(keras, numbers, words):
    layers = keras.layers
    return [
        *(adapted(layers.IntegerLookup(output_mode=m), NUMBERS[1:])(numbers) for m in MODES),
        *(adapted(layers.StringLookup(output_mode=m), WORDS[:1])(words) for m in MODES),
        adapted(layers.IntegerLookup(mask_token=0, num_oov_indices=2), NUMBERS[:1])(numbers),
        adapted(layers.StringLookup(mask_token=""), WORDS[:1])(words),
    ]


def inverted(keras, x):
    layers = keras.layers
    return [
        layers.IntegerLookup(vocabulary=[5, -7], invert=True)(x),
        layers.IntegerLookup(vocabulary=[5, -7], invert=True, mask_token=9, num_oov_indices=2)(x),
        layers.StringLookup(vocabulary=["a", "é"], invert=True, mask_token="", oov_token="?")(x),
        adapted(layers.StringLookup(invert=True), WORDS[:1, 2:])(x),
    ]


def odd_tokens(keras, x):
    given = keras.layers.StringLookup(vocabulary=[*ODD_TOKENS, "a\nb"])
    return [given(x), adapted(keras.layers.StringLookup(), np.array(ODD_TOKENS, object))(x)]


def large_vocabulary(keras, x):
    layer = keras.layers.IntegerLookup
    return [
        layer(vocabulary=list(range(-5, 500)), mask_token=-8, output_mode=m)(x) for m in MODES[:3]
    ]


def vectorized(keras, x):
    def layer(**options):
        made = keras.layers.TextVectorization(**{"standardize": "lower", **options})
        return adapted(made, np.array(["the cat sat on the mat", "É dog, a Cat"], object))(x)

    return [
        *(layer(output_mode=mode) for mode in MODES),
        layer(output_sequence_length=5, standardize=None),
        layer(output_mode="multi_hot", max_tokens=20, pad_to_max_tokens=True),
    ]


def whole_texts(keras, x):
    def layer(**options):
        return keras.layers.TextVectorization(
            standardize="lower", split=None, vocabulary=["a", "b"], **options
        )(x)

    return [layer(), *(layer(output_sequence_length=n) for n in (2, 6)), layer(output_mode="count")]


test_layer = keras_test(
    lookup_case("given_integers", given_integers, NUMBERS, needs=10),
    lookup_case("given_strings", given_strings, WORDS, WORDS[:, 1:2]),
    lookup_case("in_legacy_file", given_strings, WORDS, WORDS[:, :1], path="m.h5", generations=[3]),
    lookup_case("adapted", adapted_lookups, NUMBERS, WORDS, path="m.keras", needs=10),
    lookup_case("inverted", inverted, np.int64([range(-1, 7)]), path="m.keras"),
    lookup_case(
        "odd_tokens", odd_tokens, np.array([[*ODD_TOKENS, "a", "a\nb"]], object), path="m.keras"
    ),
    lookup_case("large_vocabulary", large_vocabulary, NUMBERS, needs=11),
    lookup_case("vectorized", vectorized, TEXTS, path="m.keras", needs=20),
    lookup_case("whole_texts", whole_texts, WORDS, needs=11),
)


def test_encoded_features_of_a_feature_space():
    import keras
    import tensorflow as tf

    kinds = {
        "a": "float",
        "b": "float_normalized",
        "c": "float_discretized",
        "d": "string_categorical",
        "e": "integer_categorical",
    }
    data = dict(
        zip(kinds, [floats(2, 1), floats(2, 1) * 3, floats(2, 1), WORDS[:, :1], ints([[4], [9]])])
    )
    space = keras.utils.FeatureSpace(kinds, num_discretization_bins=3)
    space.adapt(tf.data.Dataset.from_tensors(data))
    model = keras.Model(space.get_inputs(), space.get_encoded_features())
    arrays = list(data.values())
    assert_same(convert(save(model, "m.keras"))(*arrays), predict(model, arrays))


def refusal_of(layer, path="m.keras", generation=3):
    case = KerasCase(
        lambda keras, x: layer(keras.layers)(x), [TEXTS], generation, path=path, prepare=unchanged
    )
    return refusal(4, case.save(case.model()))


def test_refuses_a_ragged_result():
    message = refusal_of(lambda layers: layers.TextVectorization(vocabulary=["a"], ragged=True))
    assert "ragged; export the model as a SavedModel" in message


def test_refuses_a_file_of_tokens_with_a_line_break_in_one():
    tokens = np.array(["a\nb", "c"], object)
    assert "line break" in refusal_of(lambda layers: adapted(layers.StringLookup(), tokens))


def test_refuses_a_legacy_file_without_its_vocabulary():
    message = refusal_of(lambda layers: adapted(layers.StringLookup(), WORDS), "m.h5")
    assert "does not hold its vocabulary" in message


def test_reads_no_vocabulary_from_outside_the_model():
    Path("tokens.txt").write_text("a\nb")
    message = refusal_of(lambda layers: layers.StringLookup(vocabulary="tokens.txt"), generation=2)
    assert "'tokens.txt', which is not read" in message
