"""Python tf2onnx's flags are all understood, and none is ignored in silence."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import Model, assert_same, convert, refusal, run
from harness.graphs import Frozen, floats


@pytest.fixture
def path():
    return Frozen(lambda x: tf.nn.max_pool2d(x, 2, 2, "SAME"), floats(1, 4, 6, 3)).save()


@pytest.mark.parametrize("joiner", "-_")
def test_names_may_have_either_joiner(path, joiner):
    flags = (
        "--inputs-as-nchw x0:0 --rename-outputs=y --output-frozen-graph f.pb --continue-on-error"
    )
    model = convert(path, *re.sub(r"(?<=\w)-", joiner, flags).split())
    assert (model.inputs, list(model.outputs)) == ({"x0:0": [1, 3, 4, 6]}, ["y"])
    assert Path("f.pb").exists()


def test_values_and_paths_keep_their_spelling(path):
    Path(path).rename("--large-model")
    result = run("convert", "--rename_outputs=a_b-c", "-o", "out.onnx", "--", "--large-model")
    assert result.returncode == 0, result.stderr
    assert list(Model("out.onnx").outputs) == ["a_b-c"]


@pytest.mark.parametrize("flags", ["-v", "-vv", "--verbose --verbose", "--debug"])
def test_more_is_said_on_request(path, flags):
    assert "after lowering" in convert(path, *flags.split()).messages


@pytest.mark.parametrize(
    "flags",
    [
        "--target caffe2",
        "--load_op_libraries ops.so",
        "--use-graph-names",
        "--extra_opset com.microsoft:1",
    ],
)
def test_a_flag_without_effect_warns(path, flags):
    assert f"warning: {flags.split()[0]}" in convert(path, "-q", *flags.split()).messages


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--keras a.h5", "name one model"),
        ("--tflite a.tflite", "name one model"),
        ("--tfjs model.json", "name one model"),
        ("--dequantize", "a TensorFlow model"),
        ("--bundle-model a.tflite", "a TensorFlow model"),
        ("--target gpu", "tensorrt"),
        ("--tag serve", "SavedModels"),
    ],
)
def test_a_flag_that_can_not_apply_is_refused(path, flags, reason):
    message = refusal(2, path, *flags.split())
    assert flags.split()[0] in message
    assert reason in message


def unsupported(x):
    return tf.raw_ops.IgammaGradA(a=x * x + 2, x=x * x + 1)


def test_the_partial_model_has_all_but_the_unsupported_nodes():
    graph = Frozen(lambda x: tf.cos(unsupported(tf.sin(unsupported(tf.tanh(x))))), floats(3, 3))
    Path("out.onnx").write_text("earlier")
    flags = ["--output", "out.onnx", "--continue_on_error", "--report", "report.json"]
    result = run("convert", graph.save(), *flags)
    assert (result.returncode, Path("out.onnx").read_text()) == (4, "earlier")
    assert "IgammaGradA" in result.stderr
    assert "wrote out.onnx.partial.onnx" in result.stderr
    model = Model(json.loads(Path("report.json").read_text())["partial_onnx"])
    del model.ops["Clip"]  # It keeps the runtime's Tanh in range.
    assert model.ops == {"Tanh": 1, "Sin": 1, "Cos": 1, "Add": 4, "Mul": 2}
    graph.outputs = [*model.inputs, *model.outputs]
    values = graph.expected()
    assert_same(model(*values[:3]), values[3:])


def test_the_partial_model_leaves_out_what_the_opset_lacks():
    graph = Frozen(lambda x: tf.cumsum(tf.tanh(x)), floats(4), shapes=[[None]])
    flags = ["--opset", 7, "--continue_on_error"]
    assert run("convert", graph.save(), *flags, "--dry-run").returncode == 4
    assert not list(Path().glob("*.onnx"))
    assert run("convert", graph.save(), *flags).returncode == 4
    assert Model("model.onnx.partial.onnx").ops["Tanh"] == 1


def test_the_partial_model_stops_at_a_loop_with_an_unsupported_op():
    def looped(x, count):
        return tf.while_loop(
            lambda i, _: i < count, lambda i, y: (i + 1, unsupported(y)), (0, tf.tanh(x))
        )

    graph = Frozen(lambda x, count: tf.sin(looped(x, count)[1]), floats(3, 3), np.int32(2))
    assert run("convert", graph.save(), *graph.flags, "--continue_on_error").returncode == 4
    assert {"Tanh", "Sin"} <= set(Model("model.onnx.partial.onnx").ops)


def test_there_is_no_partial_model_without_a_part():
    path = Frozen(lambda x: tf.raw_ops.IgammaGradA(a=x, x=x), floats(3, 3)).save()
    result = run("convert", path, "--continue_on_error")
    assert (result.returncode, list(Path().glob("*.onnx"))) == (4, [])
    assert "no part" in result.stderr
