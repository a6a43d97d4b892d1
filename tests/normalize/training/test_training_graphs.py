"""Training graphs become inference models."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from benchmarking.weights import with_lively_weights
from harness.checkpoints import Trained
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, ints, v1
from tensorflow.python.training.moving_averages import assign_moving_average
from tf_keras.src.legacy_tf_layers.normalization import BatchNormalization

X = floats(4, 5, 5, 3)


def batch_norm_network(training, fused):
    """Its output "at_inference" is what the same variables give outside training."""

    def network(x):
        layer = BatchNormalization(fused=fused)
        tf.identity(layer(x, training=False), name="at_inference")
        y = layer(x, training=training())
        with tf.control_dependencies(v1.get_collection(v1.GraphKeys.UPDATE_OPS)):
            return tf.identity(y)

    return network


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("fused", [False, True])
def test_batch_norm_is_faithful_or_uses_its_moving_statistics(fused, resource):
    trained = Trained(batch_norm_network(lambda: True, fused), X, resource=resource)
    faithful = convert("train", "--outputs", "y")
    assert "--inference-mode" in faithful.messages
    assert_same(faithful(X), trained.expected())
    model = convert("train", "--outputs", "y", "--inference-mode")
    assert "warning" not in model.messages
    assert_same(model(X), trained.expected("at_inference:0"))


def mean_of_squares(x):
    mean = tf.reduce_mean(x, [0, 1, 2], keepdims=True)
    return mean, tf.reduce_mean(x * x, [0, 1, 2], keepdims=True) - tf.square(mean)


@pytest.mark.parametrize("zero_debias", [False, True])
@pytest.mark.parametrize("moments", [mean_of_squares, lambda x: tf.nn.moments(x, [0, 1, 2])])
def test_batch_norm_written_by_hand(moments, zero_debias):
    def network(x):
        moving = [v1.get_variable(name, [3]) for name in ("mean", "variance")]
        tf.identity(tf.nn.batch_normalization(x, *moving, None, None, 1e-3), name="at_inference")
        statistics = moments(x)
        for variable, statistic in zip(moving, statistics):
            assign_moving_average(variable, tf.reshape(statistic, [3]), 0.9, zero_debias)
        return (x - statistics[0]) / tf.sqrt(statistics[1] + 1e-3)

    trained = Trained(network, X, resource=False)
    model = convert("train", "--outputs", "y", "--inference-mode")
    assert_same(model(X), trained.expected("at_inference:0"))


def export_in_training_mode(network):
    module = tf.Module()
    module.tracked = [getattr(variable, "_value", variable) for variable in network.variables]
    serve = tf.function(lambda x: network(x, training=True))
    spec = tf.TensorSpec([None, *X.shape[1:]])
    tf.saved_model.save(module, "model", serve.get_concrete_function(spec))


@pytest.mark.parametrize("options", [{"virtual_batch_size": 2}, {"renorm": True}])
def test_batch_norm_variants_that_cannot_be_decided(options):
    layers = [tf_keras.Input(X.shape[1:]), tf_keras.layers.BatchNormalization(**options)]
    export_in_training_mode(tf_keras.Sequential(layers))
    assert "can't tell which variables" in refusal(4, "model", "--inference-mode")


@pytest.mark.parametrize("library", [tf_keras, keras])
def test_keras_exported_in_training_mode(library):
    layers = library.layers
    network = with_lively_weights(library.Sequential([
        library.Input(X.shape[1:]), layers.BatchNormalization(), layers.SpatialDropout2D(0.3),
        layers.BatchNormalization(synchronized=True), layers.GaussianDropout(0.1),
        layers.LayerNormalization(), layers.Flatten(), layers.BatchNormalization(),
        layers.Dropout(0.5),
    ]))  # fmt: skip
    export_in_training_mode(network)
    faithful = convert("model", "--reset-state")
    assert "batch norm is in training mode" in faithful.messages
    assert "dropout is in training mode" in faithful.messages
    assert 0.4 < np.mean(faithful(floats(40, 5, 5, 3))[0] == 0) < 0.6
    model = convert("model", "--inference-mode")
    assert "warning" not in model.messages
    assert_same(model(X), [network(X, training=False)])


def mask_for(x, keep):
    return tf.floor(keep + tf.random.uniform(tf.shape(x)))


@pytest.mark.parametrize(
    "dropout",
    [
        lambda x, keep: tf.nn.dropout(x, 1 - keep),
        lambda x, keep: x / keep * mask_for(x, keep),
        lambda x, keep: x * mask_for(x, keep) / keep,
        lambda x, keep: x * (mask_for(x, keep) / keep),
    ],
)
def test_dropout_by_a_placeholder(dropout):
    x = np.ones([100, 100], np.float32)
    Frozen(dropout, x, np.array(0.8, np.float32)).save()
    (dropped,) = convert("model.pb")(x, np.float32(0.8))
    assert set(np.unique(dropped)) == {0, 1.25}
    assert 0.17 < np.mean(dropped == 0) < 0.23
    for flags in (["--inference-mode"], ["--constant", "x1=1"]):
        model = convert("model.pb", *flags)
        assert list(model.inputs) == ["x0:0"]
        assert "Random" not in str(model.ops)
        assert_same(model(x), [x])


def test_inference_mode_says_what_it_cannot_decide():
    def network(x):
        y = v1.nn.fused_batch_norm(x, floats(3), floats(3), name="untracked")[0]
        return 3 * y * tf.cast(tf.random.uniform([3], name="mask") > 0.5, tf.float32)

    message = refusal(4, Frozen(network, X).save(), "--inference-mode")
    assert "(1 node: untracked)" in message
    assert "(1 node: mask/RandomUniform)" in message


@pytest.mark.usefixtures("either_control_flow")
@pytest.mark.parametrize("training", [False, True])
def test_a_constant_switch_leaves_one_branch(training):
    network = batch_norm_network(lambda: v1.placeholder(tf.bool, name="is_training"), fused=True)
    trained = Trained(network, X)
    # Outside training, the updates write back what they read.
    state = [] if training else ["--reset-state"]
    model = convert("train", "--outputs", "y", "--constant", f"is_training={training}", *state)
    assert list(model.inputs) == ["x:0"]
    assert ("training mode" in model.messages) == training
    assert_same(model(X), trained.expected(is_training=training))


@pytest.mark.usefixtures("either_control_flow")
def test_the_warning_advises_fixing_a_switch_that_is_an_input():
    network = batch_norm_network(lambda: v1.placeholder(tf.bool, name="is_training"), fused=True)
    trained = Trained(network, X)
    flags = ["train", "--outputs", "y", "--reset-state"]
    advice = re.search(r"batch norm is .*; (--\S+) (\S+)", convert(*flags).messages).groups()
    assert_same(convert(*flags, *advice)(X), trained.expected(is_training=False))


def test_use_and_ignore_default():
    Frozen(lambda x: x * v1.placeholder_with_default(2.0, [], name="gain"), X).save()
    assert_same(convert("model.pb", "--inputs", "x0,gain", "--use_default", "gain")(X), [X * 2])
    required = convert("model.pb", "--inputs", "x0", "--ignore_default", "gain")
    assert_same(required(X, np.float32(3)), [X * 3])
    assert "--constant x0=" in refusal(2, "model.pb", "--use_default", "x0")


def test_constants_of_several_shapes():
    Frozen(lambda x, sizes, gain: tf.reshape(x, sizes) * gain, X, ints([2, 2]), floats(1)).save()
    model = convert("model.pb", "--constant", "x1=[20, -1]", "--constant", "x2:0=0.5")
    assert_same(model(X), [X.reshape(20, 15) / 2])
    for assignment, words in {
        "x1": "NAME=VALUE", "x1=[1,2,3]": "does not fit int32[2]", "x1=1.5": "type int32",
        "x1=3000000000": "type int32", "x9=1": "no tensor x9",
    }.items():  # fmt: skip
        assert words in refusal(2, "model.pb", "--constant", assignment)


def test_a_nested_list_keeps_its_shape():
    Frozen(tf.matmul, floats(3, 2), floats(2, 2), shapes=[[3, 2], None]).save()
    model = convert("model.pb", "--constant", "x1=[[1, 2], [3, 4]]")
    assert_same(model(floats(3, 2)), [floats(3, 2) @ np.float32([[1, 2], [3, 4]])])
    assert "does not fit" in refusal(2, "model.pb", "--constant", "x1=[[1, 2, 3], [4]]")


def test_other_noise_is_refused():
    Frozen(lambda x: x + tf.random.normal([3], name="jitter"), X).save()
    assert "jitter/RandomStandardNormal" in refusal(4, "model.pb", "--inference-mode")


def from_iterator():
    batches = tf.data.Dataset.from_tensor_slices((floats(8, 3), ints([0, 1] * 4))).batch(4)
    return v1.data.make_initializable_iterator(batches).get_next(name="batch")


def from_queue():
    return v1.train.shuffle_batch([floats(3), 1], 4, 10, 2, name="batch")


@pytest.mark.parametrize("pipeline", [from_iterator, from_queue])
def test_the_input_pipeline_is_cut_and_the_prediction_found(pipeline):
    def network(_):
        features, labels = pipeline()
        logits = tf.matmul(features, v1.get_variable("w", [3, 2]), name="logits")
        loss = v1.losses.sparse_softmax_cross_entropy(labels, logits)
        v1.metrics.accuracy(labels, tf.argmax(logits, 1))
        v1.summary.scalar("spread", tf.math.reduce_std(logits))
        v1.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
        tf.nn.softmax(logits, name="scores")
        return loss

    trained = Trained(network, X)
    model = convert("--checkpoint", "train")
    assert list(model.inputs) == ["batch:0"]
    features = floats(4, 3)
    results = dict(zip(model.outputs, model(features)))
    assert_same([results["scores:0"]], trained.expected("scores:0", batch=features))
