"""Choosing, finding, shaping and naming the inputs and outputs."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, save, v1

IMAGE = floats(2, 6, 4, 3)


@pytest.fixture
def cnn():
    def network(x):
        features = tf.nn.relu(tf.nn.conv2d(x, floats(3, 3, 3, 5), 1, "SAME"), name="features")
        return tf.nn.max_pool2d(features, 2, 2, "VALID"), tf.reduce_mean(features, [1, 2])

    graph = Frozen(network, IMAGE, shapes=[[None, 6, 4, 3]])
    graph.save()
    return graph


def test_the_choice_is_printed_and_free_sizes_share_a_name(cnn):
    model = convert("model.pb")
    assert "using x0:0" in model.messages
    assert "using y0:0, y1:0" in model.messages
    assert model.inputs == {"x0:0": ["x0_dim0", 6, 4, 3]}
    assert model.outputs == {"y0:0": ["x0_dim0", 3, 2, 5], "y1:0": ["x0_dim0", 5]}
    assert_same(model(IMAGE), cnn.expected())


def test_what_a_custom_gradient_keeps_is_no_output():
    graph = Frozen(lambda x: tf.nn.silu(x) + 1, IMAGE)
    assert list(convert(graph.save()).outputs) == ["y0:0"]


def test_a_training_graph_gives_its_predictions():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        labels = v1.placeholder(tf.float32, [None, 2], name="labels")
        logits = tf.add(x @ v1.get_variable("w", [3, 2]), 1.0, name="logits")
        loss = tf.reduce_mean(tf.square(logits - labels))
        v1.summary.scalar("loss", loss)
        v1.metrics.accuracy(tf.argmax(labels, 1), tf.argmax(logits, 1))
        v1.train.AdamOptimizer().minimize(loss)
        v1.global_variables_initializer()
        v1.train.Saver()
        tf.nn.softmax(logits, name="scores")
    message = refusal(3, save(graph.as_graph_def()))
    assert "using scores:0\n" in message
    assert "using x:0\n" in message


def test_any_tensor_can_be_an_input_and_its_type_is_found(cnn):
    model = convert("model.pb", "--inputs", "features", "--outputs", "y1")
    assert model.inputs == {"features:0": ["features_dim0", 6, 4, 5]}
    features = floats(1, 6, 4, 5)
    assert_same(model(features), [features.mean((1, 2))])


@pytest.mark.parametrize(
    ("flags", "shape", "pooled"),
    [
        (["--inputs", "x0:0[1,8,4,3]"], [1, 8, 4, 3], [1, 4, 2, 5]),
        (["--inputs", " x0 [batch, 6, 4, 3]"], ["batch", 6, 4, 3], ["batch", 3, 2, 5]),
        (["--inputs", "x0[1,-1,4,3]"], [1, "x0_dim1", 4, 3], [1, "y0_dim1", 2, 5]),
        (["--batch", "7"], [7, 6, 4, 3], [7, 3, 2, 5]),
    ],
)
def test_shapes_can_be_given(cnn, flags, shape, pooled):
    model = convert("model.pb", *flags)
    assert (model.inputs["x0:0"], model.outputs["y0:0"]) == (shape, pooled)


def test_batch_leaves_a_list_of_settings_alone():
    graph = Frozen(tf.multiply, floats(2, 3), floats(3), shapes=[[None, 3], [3]])
    assert convert(graph.save(), "--batch", 5).inputs == {"x0:0": [5, 3], "x1:0": [3]}


def test_channels_first_and_renaming(cnn):
    model = convert(
        "model.pb", "--inputs-as-nchw", "x0:0", "--outputs-as-nchw", "y0:0",
        "--rename-inputs", "image", "--rename-outputs", "map,vector",
    )  # fmt: skip
    assert (list(model.inputs), list(model.outputs)) == (["image"], ["map", "vector"])
    assert model.ops["Transpose"] == 0
    pooled, vector = cnn.expected()
    assert_same(model(IMAGE.transpose(0, 3, 1, 2).copy()), [pooled.transpose(0, 3, 1, 2), vector])


def test_order_is_kept_also_for_twins_constants_and_passed_inputs():
    graph = Frozen(lambda a, b: [a - b, a - b, b, tf.constant([7])], floats(2), floats(2, seed=1))
    model = convert(graph.save(), "--inputs", "x1,x0", "--outputs", "y3,y2,y1,x0,y0")
    assert list(model.outputs) == ["y3:0", "y2:0", "y1:0", "x0:0", "y0:0"]
    a, b = graph.arrays
    assert_same(model(b, a), [np.int32([7]), b, a - b, a, a - b])


def test_an_unknown_rank_stays_unknown_with_a_warning():
    graph = Frozen(lambda x: [tf.nn.softmax(x), tf.reduce_max(x)], IMAGE, shapes=[None])
    model = convert(graph.save())
    assert (model.inputs, model.outputs) == ({"x0:0": None}, {"y0:0": None, "y1:0": []})
    assert "--inputs 'x0:0[" in model.messages
    assert_same(model(IMAGE), graph.expected())


def test_a_default_is_used_unless_the_placeholder_is_an_input():
    graph = Frozen(lambda x: x * v1.placeholder_with_default(2.0, [], name="gain"), IMAGE)
    assert_same(convert(graph.save())(IMAGE), [IMAGE * 2])
    model = convert("model.pb", "--inputs", "x0,gain")
    assert_same(model(IMAGE, np.float32(3)), [IMAGE * 3])


def test_names_lead_back_to_the_source(cnn):
    graph = convert("model.pb").proto.graph
    conv = next(node for node in graph.node if node.op_type == "Conv")
    assert conv.name.startswith("Conv2D")
    assert conv.input[1] == "Conv2D/filter"
    assert "features" in [node.name for node in graph.node if node.op_type == "Relu"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--outputs", "feature"], "did you mean features:0?"),
        (["--outputs", "output0"], "likely outputs: y0:0, y1:0"),
        (["--outputs", "features:1"], "has 1 output"),
        (["--outputs", "y0,y0:0"], "twice"),
        (["--outputs", "y0[1]"], "a shape can't be given"),
        (["--inputs", "x0[1,2"], "brackets"),
        (["--inputs", "x0[1,2.5]"], "'2.5'"),
        (["--inputs", "features", "--outputs", "x0"], "also depend on x0:0"),
        (["--rename-outputs", "one"], "one for each of y0:0, y1:0"),
        (["--rename-outputs", "x0:0,b"], "would both be called x0:0"),
        (["--inputs-as-nchw", "y0"], "y0 is not one of x0:0"),
        (["--outputs-as-nchw", "y1"], "no image"),
        (["--batch", "0"], "--batch"),
    ],
)
def test_mistakes_are_explained(cnn, flags, words):
    assert words in refusal(2, "model.pb", *flags)


def test_a_shape_that_does_not_fit_names_the_node(cnn):
    assert "Conv2D" in refusal(3, "model.pb", "--inputs", "x0[1,6,4,2]")
