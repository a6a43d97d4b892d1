"""Feature crosses, and the feature columns that hash."""

import numpy as np
import tensorflow as tf
import tf_keras
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats
from harness.op_cases import case, cases_test

# A 0 stands for no value. The rows have 3, 0, 1 and 2 values, and 2, 1, 0 and 2.
LEFT = np.int64([[5, -(2**63), 2**40 + 5], [0, 0, 0], [0, 7, 0], [-1, 0, 12]])
RIGHT = np.int64([[3, 2**63 - 1], [4, 0], [0, 0], [9, 9]])
columns = tf.feature_column


def sparse(x):
    return tf.sparse.from_dense(x)


def written(x):
    return x.with_values(tf.as_string(x.values))


def parts(*results):
    return tf.nest.flatten(results, expand_composites=True)


def hashed_crosses(x, y):
    return parts(
        tf.sparse.cross_hashed([sparse(x), y, written(sparse(y))], 1000, hash_key=-5),
        tf.sparse.cross_hashed([x, y]),
        tf.sparse.cross_hashed([x[:, :1], y[:, :1]], 7),
    )


def keyed_cross(features, dense, buckets, strong):
    return tf.raw_ops.SparseCrossHashed(
        indices=[each.indices for each in features],
        values=[each.values for each in features],
        shapes=[each.dense_shape for each in features],
        dense_inputs=dense,
        num_buckets=buckets,
        strong_hash=strong,
        salt=np.int64([11, -12]),
    )


def keyed_crosses(x, y, buckets):
    return parts(
        keyed_cross([sparse(x)], [y], buckets, strong=False),
        keyed_cross([sparse(x)], [tf.as_string(y)], 0, strong=True),
    )


def ragged_rows(values, splits):
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)


def ragged_crosses(values, splits, y):
    return parts(tf.ragged.cross_hashed([y, ragged_rows(values, splits), sparse(y)], 50))


def joined_crosses(values, splits, y):
    features = [written(sparse(y)), y]
    return parts(
        tf.sparse.cross(features),
        tf.sparse.cross(features, separator="é"),
        tf.ragged.cross([ragged_rows(values, splits), y]),
    )


def feature_columns(ids, others, ages):
    age = columns.bucketized_column(columns.numeric_column("age"), [-0.5, 0.5])
    categories = [
        columns.crossed_column(["id", "other", age], 11),
        columns.categorical_column_with_hash_bucket("id", 13, tf.int64),
        columns.categorical_column_with_vocabulary_list("other", [9, 4], num_oov_buckets=5),
    ]
    layer = tf_keras.layers.DenseFeatures([columns.indicator_column(each) for each in categories])
    return layer({"id": ids, "other": others, "age": ages})


RAGGED = (LEFT[LEFT != 0], np.int32([0, 3, 3, 4, 6]), RIGHT)

test_crosses = cases_test(
    [
        case("hashed", hashed_crosses, LEFT, RIGHT),
        case("keyed", keyed_crosses, LEFT, RIGHT, np.array(1000)),
        case("ragged", ragged_crosses, *RAGGED),
        case("joined", joined_crosses, *RAGGED, needs=(20, 20)),
        case("feature_columns", feature_columns, LEFT, RIGHT, floats(4, 1), fixed=(1,)),
    ]
)


def test_crosses_batches_of_any_size():
    graph = Frozen(hashed_crosses, LEFT, RIGHT, shapes=[[None, None]] * 2)
    model = convert(graph.save(), *graph.flags)
    generator = np.random.default_rng(19)
    many = generator.integers(-(2**63), 2**63, (2, 50_000, 2)) * generator.integers(
        0, 2, (2, 50_000, 2)
    )
    for arrays in (many, (LEFT[:0], RIGHT[:0]), (LEFT * 0, RIGHT)):
        expected = graph.expected(*arrays)
        for results in model.in_each_runtime(*arrays):
            assert_same(results, expected)


def test_crosses_any_strings_with_the_extensions():
    words = np.array([["a", "日本"], ["", "b" * 80]], object)
    graph = Frozen(lambda text, x: parts(tf.sparse.cross_hashed([text, x])), words, RIGHT[:2])
    assert "SparseCross" in refusal(4, graph.save(), *graph.flags)
    model = convert("model.pb", *graph.flags, "--extra_opset", "ai.onnx.contrib:1")
    assert_same(model(*graph.arrays), graph.expected())


def test_refuses_a_strong_hash_of_dense_integers():
    graph = Frozen(lambda x: keyed_cross([], [x], 5, strong=True), LEFT)
    assert "as a sparse tensor" in refusal(4, graph.save(), *graph.flags)
