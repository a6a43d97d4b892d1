"""TensorFlow runs the part of the source that the flags choose."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.converter import convert
from harness.graphs import Frozen, floats, save, v1

X = floats(2, 3)
SPEC = tf.TensorSpec([None, 3], name="x")


class Scaler(tf.Module):
    def __init__(self):
        self.scale = tf.Variable(floats(3))
        self.total = tf.Variable(floats(3, seed=1))

    @tf.function(input_signature=[SPEC, tf.TensorSpec([None, 3], name="other")], autograph=False)
    def both(self, x, other):
        tf.debugging.assert_all_finite(other, "other")
        return {"y": tf.tanh(tf.multiply(x, self.scale, name="scaled")), "z": other * 2}

    @tf.function(input_signature=[SPEC], autograph=False)
    def count(self, x):
        return self.total.assign_add(tf.reduce_sum(x, 0)) * self.scale


@pytest.fixture(scope="module")
def scaler(tmp_path_factory):
    folder, module = tmp_path_factory.mktemp("scaler"), Scaler()
    tf.saved_model.save(module, folder, {"serving_default": module.both, "count": module.count})
    return folder


INNER = "StatefulPartitionedCall_1/StatefulPartitionedCall/scaled:0"


@pytest.mark.parametrize(
    ("flags", "outputs"),
    [
        (["--outputs", "y"], ["y"]),
        (["--inputs", INNER, "--outputs", "y"], ["y"]),
        (["--outputs", INNER], [INNER]),
        (["--constant", "other=[[1,2,3]]"], ["y", "z"]),
        (["--concrete_function", "both", "--rename-outputs", "z,y"], ["z", "y"]),
        (["--signature_def", "count"], ["output_0"]),
        (["--signature_def", "count", "--expose-state"], ["output_0", "Variable_next"]),
    ],
)
def test_parts_of_a_saved_model(verify, scaler, flags, outputs):
    result = verify(scaler, *flags, "--verify", "--layers")
    assert [output["name"] for output in result.found["outputs"]] == outputs
    assert set(result.verdicts) == {"match"}


def test_the_reference_reads_the_weights_itself(verify):
    def network(x):
        return x @ v1.get_variable("w", [3, 3])

    trained = Trained(network, X)
    model = convert("--checkpoint", trained.prefix)
    verify(save(trained.graph.as_graph_def()), "--checkpoint", trained.prefix, "--onnx", model.path)
    with trained.new_session() as session:
        session.run(trained.graph.get_collection("variables")[0].initializer)
        trained.saver.save(session, trained.prefix)
    verify("--checkpoint", "train/", "--onnx", model.path, exit_code=5)


def training_network(x):
    for name in ("fused", "plain"):
        mean, variance = (v1.get_variable(f"{name}/{part}", [3]) for part in ("mean", "variance"))
        if name == "fused":
            x, batch_mean, batch_variance = v1.nn.fused_batch_norm(x, X[0], X[1])
        else:
            batch_mean, batch_variance = tf.nn.moments(x, [0, 1, 2])
            x = tf.nn.batch_normalization(x, batch_mean, batch_variance, None, None, 1e-3)
        pairs = [(mean, batch_mean), (variance, batch_variance)]
        with tf.control_dependencies([old.assign_sub((old - new) * 0.1) for old, new in pairs]):
            x = tf.identity(x)
    return tf.nn.dropout(x, 0.5)


@pytest.mark.parametrize(("flags", "verdict"), [([], "random"), (["--inference-mode"], "match")])
def test_training_graphs(verify, flags, verdict):
    prefix = Trained(training_network, floats(2, 4, 4, 3)).prefix
    result = verify("--checkpoint", prefix, "--outputs", "y", *flags, "--verify", "--layers")
    assert result.verdicts == [verdict]
    assert ("y:0 is random" in result.stderr) == (verdict == "random")


def test_inputs_fit_embeddings_and_vocabularies(verify):
    words = [f"word{number}" for number in range(20)]
    Path("words.txt").write_text("\n".join(words))

    def network(ids, text):
        table = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1), -1
        )
        return tf.gather(floats(500, 4), tf.cast(ids, tf.int32)), table.lookup(text)

    graph = Frozen(network, X, np.array(["a"], object), shapes=[[None, None], [None]])
    verify(graph.save(), *graph.flags, "--verify", "--save-data", "data.npz")
    data = np.load("data.npz")
    first, second = data["in/x0:0"], data["1/in/x0:0"]
    assert all(a != b for a, b in zip(first.shape, second.shape))
    assert first.min() >= 0
    assert 100 < first.max() < 500
    assert set(data["1/in/x1:0"]) & set(words)


def test_channels_first_ops_and_unusual_types(verify):
    def network(image, z):
        image = tf.nn.conv2d(image, floats(3, 3, 3, 4), [1, 1, 2, 1], "SAME", data_format="NCHW")
        pooled = tf.nn.avg_pool2d(image, 2, 2, "VALID", data_format="NCHW")
        return pooled, z * z, tf.math.log(pooled), tf.argmax(pooled, 1), pooled > 0

    graph = Frozen(network, floats(2, 3, 8, 8), X.astype(np.complex64))
    assert verify(graph.save(), *graph.flags, "--verify", "--layers").verdicts == ["match"] * 5


def test_layers_around_loops_and_branches(verify):
    def network(x):
        _, x = tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, tf.tanh(x * 2)), [0, x])
        return tf.exp(tf.cond(x[0, 0] > 0, lambda: x + 1, lambda: x * 3), name="last") + 1

    graph = Frozen(network, X)
    assert "last:0" in verify(graph.save(), *graph.flags, "--verify", "--layers").layers
