"""What a SavedModel's signatures and traces may hold, and the names that they go by."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.converter import assert_same, convert, inspect, refusal
from harness.graphs import floats, ints, v1

X = floats(2, 3)
SPEC = tf.TensorSpec([None, 3], name="x")
IMAGE = floats(1, 4, 5, 3)


def export(function, *specs):
    tf.saved_model.save(tf.Module(), "model", tf.function(function).get_concrete_function(*specs))


@pytest.fixture
def two_heads():
    export(
        lambda Image, gain: {"b": tf.tanh(Image, name="squashed") * gain, "a": -Image},
        tf.TensorSpec(IMAGE.shape, name="Image"),
        tf.TensorSpec([], name="gain"),
    )


@pytest.mark.usefixtures("two_heads")
class TestNamesOfTheFunction:
    @pytest.mark.parametrize("image", ["Image:0", "image:0"])
    def test_they_choose_and_name_the_ports(self, image):
        model = convert(
            "model", "--inputs", f"gain:0,{image}", "--outputs", "Identity_1:0,Identity"
        )
        assert [*model.inputs, *model.outputs] == ["gain:0", image, "Identity_1:0", "Identity:0"]
        assert_same(model(np.float32(2), IMAGE), [np.tanh(IMAGE) * 2, -IMAGE])

    @pytest.mark.parametrize("ports", [[], ["--outputs", "Identity:0,b"], ["--use-graph-names"]])
    def test_other_flags_take_them(self, ports):
        flags = ["--inputs-as-nchw", "image:0", "--outputs-as-nchw", "Identity_1:0"]
        model = convert("model", *ports, *flags, "--constant", "gain:0=3")
        moved = IMAGE.transpose(0, 3, 1, 2).copy()
        assert_same(model(moved), [-IMAGE, np.tanh(moved) * 3])

    def test_inner_tensors_too(self):
        assert_same(
            convert("model", "--outputs", "PartitionedCall/squashed:0")(IMAGE), [np.tanh(IMAGE)]
        )


def test_sparse_and_ragged_outputs_are_their_parts():
    def serve(x):
        rows = tf.RaggedTensor.from_row_lengths(x, [0, 2])
        nested = tf.RaggedTensor.from_row_lengths(rows, [1, 1])
        return {"nested": nested, "signs": tf.sparse.from_dense(tf.nn.relu(x)), "signs_values": x}

    export(serve, SPEC)
    nested, signs, _ = serve(X).values()
    model = convert("model")
    assert list(model.outputs) == [
        "nested_values", "nested_row_splits", "nested_row_splits_1",
        "signs_indices", "signs_values_1", "signs_dense_shape", "signs_values",
    ]  # fmt: skip
    parts = [nested.flat_values, *nested.nested_row_splits]
    assert_same(model(X), [*parts, signs.indices, signs.values, signs.dense_shape, X])
    assert_same(convert("model", "--outputs", "nested")(X), parts)


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_sparse_input_is_its_parts(is_fixed):
    parts = [ints([[0, 1], [1, 2]], np.int64), floats(2), ints([2, 3], np.int64)]
    with tf.Graph().as_default(), v1.Session() as session:
        fed = [v1.placeholder(part.dtype, part.shape) for part in parts[: 2 if is_fixed else 3]]
        sparse = tf.SparseTensor(*fed, *parts[len(fed) :])
        y = tf.sparse.sparse_dense_matmul(sparse, floats(3, 2))
        expected = session.run(y, dict(zip(fed, parts)))
        v1.saved_model.simple_save(session, "model", {"x": sparse}, {"y": y})
    model = convert("model")
    assert list(model.inputs) == ["x_indices", "x_values", "x_dense_shape"][: len(fed)]
    assert_same(model(*parts), [expected])


def export_with_default():
    @tf.function(input_signature=[SPEC, tf.TensorSpec([], name="y")])
    def serve(x, y=tf.constant(2.0)):  # noqa: B008
        return x * y

    tf.saved_model.save(tf.Module(), "model", serve)


def build_with_default():
    with tf.Graph().as_default(), v1.Session() as session:
        x, y = v1.placeholder(tf.float32, [None, 3]), v1.placeholder(tf.float32, [])
        signature = v1.saved_model.predict_signature_def({"x": x, "y": y}, {"z": x * y})
        signature.defaults["y"].CopyFrom(tf.make_tensor_proto(2.0))
        builder = v1.saved_model.Builder("model")
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature})
    builder.save()


@pytest.mark.parametrize("save", [export_with_default, build_with_default])
def test_an_input_with_a_default_may_be_left_out(save):
    save()
    model = convert("model")
    assert_same(model(X, np.float32(3)), [X * 3])
    assert_same(model.session.run(None, {"x": X}), [X * 2])
    fixed = convert("model", "--use_default", "y")
    assert list(fixed.inputs) == ["x"]
    assert_same(fixed(X), [X * 2])
    required = convert("model", "--ignore_default", "y")
    assert [each.name for each in required.session.get_inputs()] == ["x", "y"]


def test_an_empty_tag_chooses_the_graph_without_tags():
    builder = v1.saved_model.Builder("model")
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        plain, train = (
            {"default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
            for y in (-x, x + 1)
        )
        builder.add_meta_graph_and_variables(session, ["train"], train)
        builder.add_meta_graph([], plain)
    builder.save()
    assert_same(convert("model", "--tag", "")(X), [-X])
    assert_same(convert("--tag=", "model")(X), [-X])
    assert "--tag '' " in inspect("model", "--tag", "")["convert_command"]


class HubModule(tf.Module):
    @tf.function
    def __call__(self, x, training=False, as_dict=False):
        y = x + 1 if training else x - 1
        return {"negated": -y} if as_dict else y


def export_traces(*calls):
    module = HubModule()
    for call in calls:
        module.__call__.get_concrete_function(*call)
    tf.saved_model.save(module, "model", signatures={})


@pytest.mark.parametrize("flags", [[], ["--concrete_function", "__call__"]])
def test_the_trace_for_inference_is_chosen(flags):
    export_traces((SPEC, True), (SPEC, False, True), (SPEC, False), (SPEC, True, True))
    assert_same(convert("model", *flags)(X), [X - 1])


@pytest.mark.parametrize("flags", [[], ["--concrete_function", "__call__"]])
def test_traces_that_differ_otherwise_are_listed(flags):
    export_traces((SPEC,), (tf.TensorSpec([4], tf.int32),), (SPEC, True))
    message = refusal(2, "model", *flags)
    assert "(x: float32[?,3], training=True, as_dict=False)" in message
    [line] = [line for line in message.splitlines() if "int32[4]" in line]
    assert_same(convert("model", *line.split()[:2])(ints(range(4))), [ints(range(4)) - 1])


def test_keras_2_without_a_signature():
    layers = tf_keras.layers
    network = tf_keras.Sequential([tf_keras.Input([3]), layers.Dense(4), layers.Dropout(0.5)])
    network.save("model", signatures={})
    assert_same(convert("model")(X), [network(X, training=False)])
