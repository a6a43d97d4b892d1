"""Models that parse serialized tf.Examples, and Examples for them."""

import numpy as np
import tensorflow as tf

from harness.graphs import v1

FLAG = "--features-as-inputs"
Fixed, VarLen = tf.io.FixedLenFeature, tf.io.VarLenFeature
SPEC = {
    "age": Fixed([], tf.float32),
    "box": Fixed([2, 2], tf.int64, [1, 2, 3, 4]),
    "city": Fixed([1], tf.string, "Bern"),
    "clicks": tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True),
    "label": Fixed([], tf.int64),
    "seen": tf.io.RaggedFeature(tf.int64),
    "tags": VarLen(tf.string),
}
ROWS = [
    {"age": [1.5], "box": [5, 6, 7, 8], "city": ["Oslo"], "clicks": [1.0, 2.0], "seen": [-1, 0]},
    {"age": [2.5], "box": [0, 0, 0, 1], "city": [""], "tags": ["", "b"]},
    {"age": [3.5], "box": [4, 3, 2, 1], "city": ["é"], "tags": ["c"], "seen": [2**40]},
]
FEEDS = {
    "age": np.float32([1.5, 2.5, 3.5]),
    "box": np.int64([row["box"] for row in ROWS]).reshape(3, 2, 2),
    "city": np.array([row["city"] for row in ROWS], object),
    "clicks": np.float32([[[1, 2]], [[0, 0]], [[0, 0]]]),
    "seen": np.int64([-1, 0, 2**40]),
    "seen_lengths": np.int64([2, 0, 1]),
    "tags": np.array(["", "b", "c"], object),
    "tags_lengths": np.int64([0, 2, 1]),
}


def serialized(rows, without=()):
    examples = [tf.train.Example() for _ in rows]
    for example, row in zip(examples, rows):
        for key, values in (row | {"label": [0]}).items():
            if key in without:
                continue
            feature = example.features.feature[key]
            if isinstance(values[0], str):
                feature.bytes_list.value.extend(value.encode() for value in values)
            else:
                is_float = isinstance(values[0], float)
                (feature.float_list if is_float else feature.int64_list).value.extend(values)
    return tf.constant([example.SerializeToString() for example in examples], tf.string)


def tensors_of(parsed):
    flat = {}
    for key, value in parsed.items():
        parts = tf.nest.flatten(value, expand_composites=True)
        flat |= {f"{key}_{number}": part for number, part in enumerate(parts)}
    return flat


def all_features(examples):
    parsed = tf.io.parse_example(examples, SPEC)
    del parsed["label"]
    return tensors_of(parsed) | {"count": tf.shape(examples)}


def save_signature(function, *specs, path="model"):
    specs = specs or [tf.TensorSpec([None], tf.string, "examples")]
    traced = tf.function(function, input_signature=specs, autograph=False)
    tf.saved_model.save(tf.Module(), str(path), traced.get_concrete_function())
    return path


def save_graph(function, shape=(None,)):
    with tf.Graph().as_default() as graph:
        results = function(v1.placeholder(tf.string, shape, "examples"))
        names = [tf.identity(each, f"y{i}").name for i, each in enumerate(tf.nest.flatten(results))]
    tf.io.write_graph(graph, ".", "model.pb", as_text=False)
    return ["model.pb", "--outputs", ",".join(names)]
