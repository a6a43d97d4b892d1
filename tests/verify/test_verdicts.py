"""What counts as a difference."""

import re

import numpy as np
import onnx
import pytest
import tensorflow as tf
from harness.converter import convert
from harness.damage import damage_weight, patch_file
from harness.graphs import Frozen, floats

X = floats(8, 16)


def dense(x):
    return tf.matmul(x, floats(16, 16), name="dense")


def test_a_line_for_each_output_and_the_tolerances(verify):
    source = Frozen(lambda x: (dense(x), -x), X).save()
    flags = [source, "--onnx", damage_weight(convert(source).path, "dense", 0.01)]
    printed = verify(*flags, exit_code=5).stdout
    assert re.search(r"y0:0  max abs \d.\de-02  max rel \S+  cosine \S+  MISMATCH", printed)
    assert "y1:0  max abs 0.0e+00  max rel 0.0e+00  cosine 1.000000  match" in printed
    verify(*flags, "--atol", 0.1)
    verify(*flags, "--atol", 0, "--rtol", 1e-3, exit_code=5)
    assert "--rtol must be" in verify(*flags, "--rtol=-1", exit_code=2).stderr


def test_outputs_that_prove_nothing(verify):
    def network(x):
        return x * 0, tf.sqrt(-1 - tf.abs(x)), tf.nn.relu(-tf.abs(x)) + floats(16), x + 1

    warnings = verify(Frozen(network, X).save(), "--verify").report["warnings"]
    assert [warning.split(", so")[0] for warning in warnings] == [
        "the output y0:0 is constant",
        "the output y1:0 is all NaN",
        "the output y2:0 is constant, whatever the input",
    ]


def test_nan_on_one_side_differs(verify):
    source = Frozen(dense, X).save()
    damaged = damage_weight(convert(source).path, "dense", np.nan)
    assert "as NaN or infinity" in verify(source, "--onnx", damaged, exit_code=5).stdout


def test_a_mask_does_not_hide_the_logits_beside_it(verify):
    source = Frozen(lambda x: dense(x) - 1e9 * np.float32(np.arange(16) > 9), X).save()
    damaged = damage_weight(convert(source, "--no-optimize").path, "dense")
    verify(source, "--onnx", damaged, exit_code=5)


def test_noise_and_dead_signals_are_not_blamed(verify):
    def network(x):
        noise = tf.subtract(tf.tanh(x) * 1e4, (2 * tf.sigmoid(2 * x) - 1) * 1e4, name="noise")
        return x + tf.sigmoid(x - 40) + noise * 1e-6

    result = verify(Frozen(network, X).save(), "--verify", "--layers")
    verdicts = dict(zip(result.layers, (layer["verdict"] for layer in result.found["layers"])))
    assert verdicts["noise:0"] == "rounding"


def test_a_fault_is_found_though_its_signal_dies(verify):
    source = Frozen(lambda x: tf.nn.relu(-tf.abs(dense(x))) + x, X).save()
    damaged = damage_weight(convert(source).path, "dense")
    result = verify(source, "--onnx", damaged, "--layers", exit_code=5)
    assert (result.verdicts, result.found["first_divergence"]["source_node"]) == (
        ["match"],
        "dense",
    )


def test_another_shape_differs_and_verify_leaves_the_patch_out(verify):
    source = Frozen(lambda x: tf.reduce_mean(x, 1, name="mean"), X).save()
    patch = ["--patch", patch_file({"node": "mean", "inputs": {"1": 0}})]
    result = verify(source, *patch, "--onnx", convert(source, *patch).path, exit_code=5)
    assert "the shape is [16], not [8]" in result.stdout


@pytest.mark.parametrize(("operation", "exit_code"), [("Sub", 0), ("Add", 5)])
def test_a_model_of_another_converter_is_paired_by_order(verify, operation, exit_code):
    graph = Frozen(tf.subtract, X, X)
    text = f"""<ir_version: 8, opset_import: ["" : 15]>
        g (float[N, 16] a, float[N, 16] b) => (float[N, 16] c) {{ c = {operation}(a, b) }}"""
    onnx.save(onnx.parser.parse_model(text), "other.onnx")
    result = verify(graph.save(), "--onnx", "other.onnx", exit_code=exit_code)
    assert "going by the order, b is x1:0" in result.stderr


def test_the_verdict_is_that_of_tensorflow_with_its_rewrites(verify):
    """Grappler adds the two constants first, and so keeps the digits that the first sum loses."""
    source = Frozen(lambda x: (x + 1e8) + -1e8, X).save()
    result = verify(source, "--verify", "--no-optimize", "--rtol", 1e-4, exit_code=5)
    assert "does not rewrite the graph" in result.stderr
    damaged = damage_weight(convert(Frozen(dense, X).save()).path, "dense")
    assert "rewrite" not in verify(source, "--onnx", damaged, exit_code=5).stderr


def test_files_that_do_not_belong_together(verify):
    model = convert(Frozen(tf.subtract, X, X).save(), "--rename-inputs", "a,b")
    source = Frozen(dense, X).save()
    assert "(a, b) don't fit" in verify(source, "--onnx", model.path, exit_code=2).stderr
    assert "is not an ONNX model" in verify(source, "--onnx", source, exit_code=3).stderr


@pytest.mark.parametrize("is_left_on", [True, False])
def test_chance_on_one_side_only_differs(verify, is_left_on):
    def with_dropout(rate):
        return Frozen(lambda x: tf.nn.dropout(x, tf.constant(rate)), X).save()

    model = convert(with_dropout(0.5 if is_left_on else 0.0))
    verify(with_dropout(0.0 if is_left_on else 0.5), "--onnx", model.path, exit_code=5)


def test_one_value_on_a_threshold_excuses_no_others(verify):
    def floored(shift):
        return Frozen(lambda x: tf.cast(x * 1e4, tf.int32) + shift, floats(64, 16)).save()

    model = convert(floored(1))
    verify(floored(0), "--onnx", model.path, exit_code=5)


@pytest.mark.parametrize(
    ("amount", "exit_code", "verdict"), [(0.2, 0, "rounding"), (5, 5, "mismatch")]
)
def test_a_16_bit_layer_that_no_output_shows(verify, amount, exit_code, verdict):
    source = Frozen(lambda x: tf.nn.relu(-tf.abs(dense(x))) + x, X).save()
    damaged = damage_weight(convert(source, "--fp16").path, "dense", amount)
    result = verify(source, "--onnx", damaged, "--layers", exit_code=exit_code)
    assert result.found["layers"][result.layers.index("dense:0")]["verdict"] == verdict


def test_two_draws_are_random_and_a_write_in_place_is_no_fault(verify):
    def network(x):
        noise = tf.random.uniform([50]) - tf.random.uniform([50])
        return noise, tf.raw_ops.InplaceAdd(x=x + 1, i=[1], v=x[:1])

    graph = Frozen(network, X)
    result = verify(graph.save(), *graph.flags, "--verify", "--layers")
    assert result.verdicts == ["random", "match"]
