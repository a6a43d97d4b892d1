"""`verify` for the way back: ONNX Runtime against TensorFlow and LiteRT."""

import numpy as np
import pytest
from harness.converter import run
from harness.damage import damage_weight
from harness.exports import OnnxGraph
from harness.graphs import floats
from harness.onnx_networks import encoder, resnet18

each_format = pytest.mark.parametrize("target", ["saved-model", "graphdef", "tflite"])


def exported(path, target, *flags):
    assert run("export", path, "--to", target, "--output", "out", *flags).returncode == 0
    return [f"--{target}", "out"]


@each_format
@pytest.mark.parametrize("flags", [[], ["--inputs-as-nhwc", "image", "--batch", 3], ["--fp16"]])
def test_an_export_matches_in_every_layer(verify, target, flags):
    path = resnet18().save("logits")
    result = verify("--onnx", path, *exported(path, target, *flags), "--layers")
    assert result.verdicts == ["match"]
    assert {f"block{block}" for block in range(8)} <= set(result.layers)


@each_format
def test_a_damaged_weight_is_traced_to_its_layer(verify, target):
    path, layer = resnet18().save("logits"), "/block4/a/Conv"
    result = verify(
        "--onnx", path, *exported(damage_weight(path, layer), target), "--layers", exit_code=5
    )
    assert result.found["first_divergence"]["source_nodes"][0] == layer


def test_only_what_is_random_is_excused(verify):
    def model(factor, path):
        graph = OnnxGraph()
        x = graph.input(floats(4, 4))
        graph.add("Add", x, graph.add("RandomNormalLike", x), outputs=["noisy"])
        graph.add("Mul", x, np.float32(factor), outputs=["scaled"])
        return graph.save(["noisy", "scaled"], path)

    flags = exported(model(2, "model.onnx"), "tflite")
    assert verify("--onnx", "model.onnx", *flags).verdicts == ["random", "match"]
    other = verify("--onnx", model(3, "other.onnx"), *flags, exit_code=5)
    assert other.verdicts == ["random", "mismatch"]


@each_format
def test_export_verifies_with_sensible_indices(python, target):
    flags = ["--to", target, "--verify", "--layers", "--python", python]
    result = run("export", encoder().save("hidden"), *flags)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "warning" not in result.stderr and "match" in result.stdout
