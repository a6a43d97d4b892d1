"""--features-as-inputs, against TensorFlow on serialized Examples."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.advice import advised_flags
from harness.converter import assert_same, convert, inspect, older_runtime, refusal, run
from harness.examples import (
    FEEDS,
    FLAG,
    ROWS,
    SPEC,
    Fixed,
    VarLen,
    all_features,
    save_graph,
    save_signature,
    serialized,
    tensors_of,
)
from harness.graphs import v1
from random_graphs.onnx_runtime import run_in


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return save_signature(all_features, path=tmp_path_factory.mktemp("examples") / "model")


def assert_gives(model, feeds, expected):
    expected = [np.asarray(expected[name]) for name in model.outputs]
    assert_same(model.session.run(None, feeds), expected)
    assert_same(run_in(older_runtime(), Path(model.path).resolve(), feeds), expected)


def converted(*arguments):
    return convert(*arguments, FLAG)


def without(feeds, *names):
    return {name: array for name, array in feeds.items() if name not in names}


def test_features_have_their_names_shapes_and_defaults(whole):
    model = converted(whole)
    assert list(model.inputs) == list(FEEDS)
    assert (model.inputs["age"], model.inputs["tags_lengths"]) == (["batch"], ["batch"])
    assert model.inputs["box"][1:] == [2, 2]
    assert [each.name for each in model.session.get_overridable_initializers()] == ["box", "city"]
    assert "don't read these features: label" in model.messages
    assert_gives(model, FEEDS, all_features(serialized(ROWS)))
    defaulted = all_features(serialized(ROWS, without=["box", "city"]))
    assert_gives(model, without(FEEDS, "box", "city"), defaulted)
    empty = {name: array[:0] for name, array in without(FEEDS, "box").items()}
    assert_gives(model, empty | {"clicks": np.zeros((0, 0, 2), "f")}, all_features(serialized([])))
    with pytest.raises(Exception, match="seen/counts_must_add_up"):
        model.session.run(None, FEEDS | {"seen_lengths": np.int64([1, 0, 1])})


@pytest.mark.parametrize("flags", [["--batch", 3], ["--inputs", "examples[3]"]])
def test_a_fixed_batch_repeats_the_defaults_and_leaves_the_values_free(whole, flags):
    model = converted(whole, *flags)
    assert (model.inputs["box"], model.inputs["seen_lengths"]) == ([3, 2, 2], [3])
    assert isinstance(model.inputs["seen"][0], str)
    defaulted = all_features(serialized(ROWS, without=["box", "city"]))
    assert_gives(model, without(FEEDS, "box", "city"), defaulted)


def test_flags_name_features(whole):
    part = [whole, "--outputs", "box_0"]
    model = converted(*part, "--inputs", "label,age[2]", "--rename-inputs", "a,b,c")
    assert [model.inputs["a"], model.inputs["b"], model.inputs["c"][1:]] == [["batch"], [2], [2, 2]]
    assert "did you mean age?" in refusal(2, *part, FLAG, "--inputs", "agee")
    assert "it can't have [2,3]" in refusal(2, *part, FLAG, "--inputs", "box[2,3]")
    assert "too large" in refusal(4, *part, FLAG, "--batch", 10**9)
    assert "box loses its default" in converted(*part, "--inputs", "box[n,2,2]").messages
    for_openvino = converted(*part, "--target", "openvino")
    assert "box must be fed" in for_openvino.messages
    assert "box" not in [each.name for each in for_openvino.proto.graph.initializer]


def test_where_all_features_have_defaults_those_that_are_fed_give_the_batch():
    spec = {"a": Fixed([], tf.float32, 2.0), "b": Fixed([], tf.float32, 5.0)}
    flags = save_graph(lambda x: tf.stack(list(tf.io.parse_example(x, spec).values()), 1))
    session = converted(*flags).session
    assert session.run(None, {})[0].tolist() == [[2, 5]]
    assert session.run(None, {"a": np.float32([0, 1])})[0].tolist() == [[0, 5], [1, 5]]
    assert session.run(None, {"b": np.float32([0, 1])})[0].tolist() == [[2, 0], [2, 1]]
    assert session.run(None, {"b": np.float32([])})[0].shape == (0, 2)


def test_parsers_share_a_feature():
    def twice(examples, second):
        first = {"a": Fixed([], tf.float32, 1.0), "v": VarLen(tf.int64)}
        parsed = [tf.io.parse_example(examples, spec) for spec in (first, second)]
        return [tensors_of(each) for each in parsed]

    same = {"a": Fixed([], tf.float32, 1.0), "v": tf.io.RaggedFeature(tf.int64)}
    model = converted(*save_graph(lambda x: twice(x, same)))
    assert [each.name for each in model.session.get_inputs()] == ["v", "v_lengths"]
    model = converted(*save_graph(lambda x: twice(x, {"a": Fixed([], tf.float32, 2.0)})))
    assert [each.name for each in model.session.get_inputs()] == ["a", "v", "v_lengths"]
    assert "a must be fed" in model.messages
    flags = save_graph(lambda x: twice(x, {"a": VarLen(tf.float32)}))
    assert "a is parsed in two forms" in refusal(4, *flags, FLAG)


def test_the_refusal_names_the_features_and_advises_the_flag(whole):
    message = refusal(4, whole, "--outputs", "age_0,tags_0")
    assert "ParseExampleV2:0 is the indices of tags\n" in message
    assert "ParseExampleV2:3 is age\n" in message
    assert advised_flags(message).count([FLAG]) == 1
    assert f"in place of yours:\n  --inputs 'age[batch]' --outputs age_0 {FLAG}" in refusal(
        4, whole, "--outputs", "age_0", "--rename-inputs", "x"
    )
    assert inspect(whole)["convert_command"].endswith(FLAG)


def test_what_the_flag_can_not_do():
    def age(examples):
        return tf.io.parse_example(examples, {"age": SPEC["age"]})["age"]

    flags = save_graph(lambda x: [age(x), x])
    assert "the output y1:0 needs them" in refusal(4, *flags, FLAG)
    assert [FLAG] not in advised_flags(refusal(4, *flags))
    flags = save_graph(lambda x: tf.map_fn(age, x, fn_output_signature=tf.float32))
    assert "inside a loop" in refusal(4, *flags, FLAG)
    flags = save_graph(lambda x: age(tf.reshape(x, [-1])), [None, None])
    assert "fix all sizes but one" in refusal(4, *flags, FLAG)
    assert converted(*flags, "--inputs", "examples:0[-1,4]").inputs == {"age": ["rows"]}
    assert "has no effect" in converted(*save_graph(tf.shape)).messages


def test_a_frozen_graph_takes_the_features(whole):
    assert run("freeze", whole, FLAG, "--outputs", "box_0,tags_0", "-o", "f.pb").returncode == 0
    graph_def = v1.GraphDef.FromString(Path("f.pb").read_bytes())
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        feeds = {f"{name}:0": FEEDS[name] for name in ("tags", "tags_lengths")}
        box, indices = session.run(["box_0:0", "tags_0:0"], feeds)
    assert (box.tolist(), indices.tolist()) == ([[[1, 2], [3, 4]]] * 3, [[1, 0], [1, 1], [2, 0]])


def test_a_function_in_python():
    from tf2onnx_cpp.convert import from_function

    function = tf.function(lambda x: tf.io.parse_example(x, SPEC)["age"] * 2, autograph=False)
    model, _ = from_function(function, [tf.TensorSpec([None], tf.string)], features_as_inputs=True)
    assert [each.name for each in model.graph.input] == ["age"]
