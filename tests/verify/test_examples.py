"""With --features-as-inputs, TensorFlow gets the features as serialized Examples."""

import shlex

import onnxruntime
import pytest
import tensorflow as tf
from harness.advice import advised_flags
from harness.converter import convert, inspect, refusal
from harness.examples import (
    FLAG,
    Fixed,
    VarLen,
    all_features,
    save_graph,
    save_signature,
    tensors_of,
)
from harness.graphs import floats, v1


def test_names_that_clash(verify):
    keys = ["a", "a_lengths", "examples", "id", "odd, [name]:0", "scale", "tab\t"]

    def serve(examples, scale):
        spec = {key: Fixed([], tf.float32) for key in keys} | {"a": VarLen(tf.float32)}
        parsed = tf.io.parse_example(examples, spec)
        parsed["a"] = tf.sparse.reduce_sum(parsed["a"], 1)
        total = sum(parsed[key] * (number + 1) for number, key in enumerate(keys))
        return {"id": parsed["id"], "examples": total * scale}

    specs = [tf.TensorSpec([None], tf.string, "examples"), tf.TensorSpec([], name="scale")]
    model = convert(save_signature(serve, *specs), FLAG)
    assert list(model.inputs) == [
        *["a", "a_lengths__1", "a_lengths", "examples", "id", "odd, [name]:0", "scale_feature"],
        *["tab\\x09", "scale"],
    ]
    assert list(model.outputs) == ["examples_out", "id"]
    assert set(verify("model", "--onnx", model.path).verdicts) == {"match"}
    command = shlex.split(inspect("model", FLAG)["convert_command"])
    assert list(convert(*command[2:]).inputs) == list(model.inputs)


def test_verify_serializes_the_features(verify):
    result = verify(
        save_signature(all_features), FLAG, "--verify", "--layers", "--save-data", "data.npz"
    )
    assert set(result.verdicts) == {"match"}
    assert ["box[" in sample for sample in result.found["samples"]] == [True, True, False]
    assert set(verify("--onnx", "model.onnx", "--data", "data.npz").verdicts) == {"match"}


def older_parsers(examples):
    """Each op on a batch, or on one Example, as it takes them."""
    dense = {"dense_defaults": [tf.constant([0.5]), tf.constant([], tf.int64)]}
    dense |= {"dense_keys": ["a", "b"], "dense_shapes": [[1], [2]]}
    given = {"sparse_keys": ["c"], "sparse_types": [tf.string], **dense}
    lists = {"feature_list_sparse_keys": ["c"], "feature_list_sparse_types": [tf.int64]}
    lists |= {"feature_list_dense_keys": ["d"], "feature_list_dense_types": [tf.float32]}
    lists |= {"feature_list_dense_shapes": [[2]], "feature_list_dense_missing_assumed_empty": []}
    lists |= {f"context_{name}": value for name, value in given.items()}
    counts = {
        f"N{group}": 1 for group in ("context_sparse", "feature_list_sparse", "feature_list_dense")
    }
    batch = tf.expand_dims(examples, 0) if examples.shape == [] else examples
    raw = tf.raw_ops
    results = [
        raw.ParseExample(serialized=batch, names=[], **given),
        raw.ParseSequenceExample(
            serialized=batch, debug_name=[], Ncontext_dense=2, **counts, **lists
        ),
    ]
    if examples.shape == []:
        results.append(raw.ParseSingleExample(serialized=examples, num_sparse=1, **given))
        results.append(raw.ParseSingleSequenceExample(serialized=examples, debug_name="", **lists))
    return results


def newer_parsers(examples):
    context = {"a": Fixed([1], tf.float32, 0.5), "e": tf.io.RaggedFeature(tf.float32)}
    lists = {"c": VarLen(tf.int64), "d": tf.io.FixedLenSequenceFeature([2], tf.float32)}
    lists["f"] = tf.io.RaggedFeature(tf.string)
    parsed = [
        *tf.io.parse_sequence_example(examples, context, lists),
        tf.io.parse_example(examples, context | {"c": VarLen(tf.string)}),
    ]
    return [tensors_of(each) for each in parsed]


@pytest.mark.parametrize("shape", [[], [None]])
def test_each_parser(verify, shape):
    flags = save_graph(lambda x: [older_parsers(x), newer_parsers(x)], shape)
    result = verify(*flags, FLAG, "--verify")
    assert set(result.verdicts) == {"match"}
    assert len(result.found["samples"]) == 3


def test_an_estimators_export(verify):
    columns = tf.feature_column
    age = columns.numeric_column("age", default_value=30.0)
    city = columns.categorical_column_with_vocabulary_list("city", ["Bern", "Oslo", "Rome"])
    item = columns.categorical_column_with_identity("item", 7, default_value=0)
    deep = [
        age,
        columns.indicator_column(city),
        columns.embedding_column(columns.weighted_categorical_column(item, "weight"), 3),
    ]
    wide = [columns.bucketized_column(age, [0.0, 40.0]), city, item]
    with tf.Graph().as_default(), v1.Session() as session:
        v1.set_random_seed(1)
        examples = v1.placeholder(tf.string, [None], "input_example_tensor")
        parsed = v1.parse_example(examples, columns.make_parse_example_spec(deep + wide))
        logits = v1.feature_column.input_layer(parsed, deep) @ floats(7, 2) / 30
        logits += v1.feature_column.linear_model(parsed, wide, 2)
        for variable in v1.global_variables():
            session.run(variable.assign(floats(*variable.shape)))
        classes = tf.tile([["no", "yes"]], [tf.shape(examples)[0], 1])
        signature = v1.saved_model.classification_signature_def(
            examples, classes, tf.nn.softmax(logits)
        )
        builder = v1.saved_model.Builder("model")
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, main_op=v1.tables_initializer()
        )
        builder.save()
    assert [FLAG] in advised_flags(refusal(4, "model"))
    assert set(verify("model", FLAG, "--verify").verdicts) == {"match"}
    session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    assert [each.name for each in session.get_inputs()][:2] == ["city", "city_lengths"]
