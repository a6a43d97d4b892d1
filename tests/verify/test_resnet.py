"""A fault in the middle of a ResNet-18 is traced to its layer, in each format."""

import zlib

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import convert
from harness.damage import damage_weight, patch_file
from harness.graphs import floats, save, v1

WIDTH = 8
CALL = "StatefulPartitionedCall/"


class ResNet18(tf.Module):
    """Narrow, and with a squeeze-and-excitation gate for the sake of a Mean in the middle."""

    def __init__(self):
        self.weights = {}

    def weight(self, name, values):
        if name not in self.weights:
            self.weights[name] = tf.Variable(values, name=name.replace("/", "_"))
        return self.weights[name]

    def conv(self, x, name, channels, size=3, stride=1):
        seed = zlib.crc32(name.encode())
        shape = (size, size, x.shape[-1], channels)
        kernel = floats(*shape, seed=seed) / np.sqrt(np.prod(shape[:3]), dtype="f")
        x = tf.nn.conv2d(x, self.weight(name, kernel), stride, "SAME", name=f"{name}/conv")
        scale, offset, mean, variance = (
            self.weight(f"{name}/{i}", centre + floats(channels, seed=seed + i) / 10)
            for i, centre in enumerate([1, 0, 0, 1])
        )
        arguments = {"is_training": False, "name": f"{name}/norm"}
        return v1.nn.fused_batch_norm(x, scale, offset, mean, variance, **arguments)[0]

    def __call__(self, x):
        x = tf.nn.max_pool2d(tf.nn.relu(self.conv(x, "stem", WIDTH, 7, 2)), 3, 2, "SAME")
        for block in range(8):
            name, channels = f"block{block}", WIDTH << block // 2
            stride = 2 if channels != x.shape[-1] else 1
            y = tf.nn.relu(self.conv(x, f"{name}/a", channels, stride=stride))
            y = self.conv(y, f"{name}/b", channels)
            if block == 4:
                y *= tf.sigmoid(tf.reduce_mean(y, [1, 2], keepdims=True, name=f"{name}/Mean"))
            y += self.conv(x, f"{name}/skip", channels, 1, 2) if stride > 1 else x
            x = tf.nn.relu(y, name=f"{name}/out")
        return tf.reduce_mean(x, [1, 2]) @ self.weight("dense", floats(x.shape[-1], 10) / 8)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resnet")
    shape = [None, 64, 64, 3]
    with tf.Graph().as_default() as graph, v1.Session() as session:
        tf.identity(ResNet18()(v1.placeholder(tf.float32, shape, "image")), "logits")
        session.run(v1.global_variables_initializer())
        prefix = v1.train.Saver().save(session, f"{folder}/model.ckpt")
        frozen = v1.graph_util.convert_variables_to_constants(
            session, graph.as_graph_def(), ["logits"]
        )
    network = ResNet18()
    network(floats(1, *shape[1:]))
    signature = tf.function(network.__call__, [tf.TensorSpec(shape, name="image")], autograph=False)
    tf.saved_model.save(network, f"{folder}/saved", signature)
    return {
        "GraphDef": ([save(frozen, folder / "frozen.pb")], ""),
        "checkpoint": (["--checkpoint", prefix], ""),
        "SavedModel": (["--saved-model", folder / "saved"], CALL * 2),
    }


@pytest.fixture(params=["GraphDef", "checkpoint", "SavedModel"])
def model(request, models):
    return models[request.param]


def test_the_undamaged_model_matches_in_every_layer(verify, model):
    source, scope = model
    result = verify(*source, "--onnx", convert(*source).path, "--layers")
    assert "warning" not in result.stderr
    assert {f"{scope}block{block}/b/norm:0" for block in range(8)} <= set(result.layers)
    assert {layer["verdict"] for layer in result.found["layers"]} == {"match"}


def test_a_damaged_weight_is_traced_to_its_layer(verify, model):
    source, scope = model
    layer = f"{scope}block4/a/conv"
    damaged = damage_weight(convert(*source).path, layer)
    result = verify(*source, "--onnx", damaged, "--layers", exit_code=5)
    assert result.stdout.startswith(f"first divergence at {layer}\n")
    first = result.found["first_divergence"]
    assert (first["source_node"], first["onnx_node"]) == (layer, layer)
    assert first["source_nodes"] == [layer, f"{scope}block4/a/norm"]
    assert (result.verdicts, result.report["status"]) == (["mismatch"], "mismatch")


def test_a_patched_mean_is_traced_to_its_layer(verify, model):
    source, scope = model
    mean = f"{scope}block4/Mean"
    patch = patch_file({"node": mean, "inputs": {"1": [2, 3]}})
    result = verify(*source, "--patch", patch, "--verify", "--layers", exit_code=5)
    assert result.stdout.startswith(f"first divergence at {mean}\n")
    assert result.found["first_divergence"]["source_nodes"] == [mean]


def test_damage_too_slight_for_the_outputs_is_found(verify, models):
    source, _ = models["GraphDef"]
    damaged = damage_weight(convert(*source).path, "block3/b/conv", 2e-3)
    result = verify(*source, "--onnx", damaged, "--layers", exit_code=5)
    assert result.found["first_divergence"]["source_node"] == "block3/b/conv"


@pytest.mark.parametrize(
    "flags",
    [
        ["--opset", 8, "--no-optimize", "--batch", 4],
        ["--inputs-as-nchw", "image:0", "--rename-inputs", "pixels", "--rename-outputs", "scores"],
        ["--inputs", "block2/out:0", "--outputs", "block5/b/norm:0", "--external-data"],
        ["--fp16"],
    ],
)
def test_a_file_made_with_other_flags_needs_none(verify, models, flags):
    source, _ = models["GraphDef"]
    result = verify(*source, "--onnx", convert(*source, *flags).path, "--layers")
    assert result.verdicts == ["match"]
    assert "block4/b/norm:0" in result.layers
