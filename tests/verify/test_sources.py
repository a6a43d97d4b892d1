"""TensorFlow runs the part of the source that the flags choose."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.control_flow import switches_and_frames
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
        (["--signature_def", "count", "--reset-state"], ["output_0"]),
        (["--signature_def", "count"], ["output_0", "Variable_next"]),
    ],
)
def test_parts_of_a_saved_model(verify, scaler, flags, outputs):
    result = verify(scaler, *flags, "--verify", "--layers")
    assert [output["name"] for output in result.found["outputs"]] == outputs
    assert set(result.verdicts) == {"match"}


@pytest.mark.parametrize(("flags", "count"), [([], 2), (["--reset-state"], 1)])
def test_the_onnx_model_tells_whether_it_has_state(verify, scaler, flags, count):
    source = [scaler, "--signature_def", "count"]
    result = verify(*source, "--onnx", convert(*source, *flags).path, "--layers")
    assert result.verdicts == ["match"] * count
    assert ("only a first run is compared" in result.stderr) == bool(flags)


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


@pytest.mark.parametrize("setting", ["rate", "keep_prob"])
def test_a_dropout_that_an_input_steers_is_turned_off(verify, setting):
    graph = Frozen(
        lambda x, p: v1.nn.dropout(x, **{setting: p}), X, np.float32(0.5), shapes=[[None, 3], None]
    )
    result = verify(graph.save(), *graph.flags, "--verify")
    assert result.verdicts == ["match"]
    assert "proves nothing" not in result.stderr


def test_inputs_are_long_enough_for_a_frame_and_fit_a_hidden_batch(verify):
    def network(audio):
        frames = tf.signal.frame(tf.reshape(audio, [3, tf.shape(audio)[1]]), 400, 160)
        return frames, tf.reduce_sum(frames, [1, 2])

    graph = Frozen(network, floats(3, 800), shapes=[[None, None]])
    result = verify(graph.save(), *graph.flags, "--verify")
    assert result.found["samples"] == ["x0:0[3,24000]"] * 2
    assert "was tried with one size only" in result.stderr


def test_a_frozen_graph_that_still_writes_to_its_variables(verify):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder(tf.float32, [2, 3], "x")
        mean = v1.get_variable("mean", [3], use_resource=False)
        is_training = v1.placeholder_with_default(False, [])
        with switches_and_frames():
            tf.add(x, tf.cond(is_training, lambda: mean.assign_sub(x[0]) * 1, mean.value), "y")
        session.run(mean.initializer)
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
    assert {"RefSwitch", "AssignSub"} <= {node.op for node in frozen.node}
    assert verify(save(frozen), "--outputs", "y", "--verify").verdicts == ["match"]


def test_a_sharded_checkpoint_of_the_oldest_format(verify):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [2, 3], "x")
        tf.matmul(x, v1.get_variable("w", [3, 3], use_resource=False), name="y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver(sharded=True, write_version=1).save(session, "./export")
    assert verify("--checkpoint", "export.meta", "--verify").verdicts == ["match"]


def test_an_archive_and_a_dry_run(verify):
    source = Frozen(lambda x: x @ floats(3, 2000), X).save()
    assert verify(source, "--verify", "--dry-run", "--external-data").verdicts == ["match"]
    assert sorted(os.listdir()) == ["model.pb", "report.json"]
    assert verify(source, "--verify", "--large_model", "-o", "m.zip").verdicts == ["match"]


def test_an_archive_that_was_packed_again(verify):
    source = Frozen(lambda x: x @ floats(3, 2000), X).save()
    convert(source)
    with zipfile.ZipFile("m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("notes")
        archive.write("converted.onnx")
    assert verify(source, "--onnx", "m.zip").verdicts == ["match"]

    whole = Path("m.zip").read_bytes()
    for damaged in (whole[:-30], whole[:999] + bytes(8) + whole[1007:]):
        Path("bad.zip").write_bytes(damaged)
        assert "can't unpack bad.zip" in verify(source, "--onnx", "bad.zip", exit_code=3).stderr
    for name in ("../out.onnx", os.path.abspath("out.onnx")):
        with zipfile.ZipFile("bad.zip", "w") as archive:
            archive.writestr(name, "")
        assert "leads out of" in verify(source, "--onnx", "bad.zip", exit_code=3).stderr
    assert not Path("out.onnx").exists()


def test_inputs_that_must_not_be_negative(verify):
    graph = Frozen(lambda x: tf.debugging.check_numerics(tf.sqrt(x), "root"), floats(4, 8))
    result = verify(graph.save(), "--verify")
    assert (result.verdicts, len(result.found["samples"])) == (["match"], 1)
    assert "accepts only one of the samples" in result.stderr
