"""convert, inspect and verify on paths."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tf2onnx_cpp
from harness.converter import Model, assert_same, run
from harness.exports import Tflite
from harness.graphs import Frozen, floats
from tf2onnx_cpp import options, records


@pytest.fixture
def graph():
    graph = Frozen(lambda x: tf.tanh(x @ floats(3, 2)), floats(4, 3), shapes=[(None, 3)])
    graph.save("-a model.pb")
    return graph


def test_convert_returns_the_report(graph):
    report = tf2onnx_cpp.convert(
        Path("-a model.pb"), "out.onnx", opset=11, inputs=["x0[n,3]"], rename_outputs=["y"]
    )
    assert report.keys() == records.Report.__annotations__.keys()
    assert (report["status"], report["opset"], report["onnx"]) == ("ok", 11, "out.onnx")
    assert report["outputs"] == [{"name": "y", "dtype": "float32", "shape": ["n", 2]}]
    assert_same(Model("out.onnx")(*graph.arrays), graph.expected())


def test_export_returns_the_report(graph):
    tf2onnx_cpp.convert("-a model.pb", "out.onnx", rename_inputs=["x"], rename_outputs=["y"])
    report = tf2onnx_cpp.export("out.onnx", to="tflite", batch=4)
    assert (report["exported"], report["outputs"][0]["shape"]) == ("out.tflite", [4, 2])
    assert_same([Tflite("out.tflite")({"x": graph.arrays[0]})["y"]], graph.expected())


def test_constants_are_python_values():
    arrays = floats(2), np.array([3, 4], "f"), np.array(True)
    graph = Frozen(lambda x, scale, on: tf.where(on, x * scale, x), *arrays)
    tf2onnx_cpp.convert(graph.save(), constant={"x1": arrays[1], "x2": True})
    assert_same(Model("model.onnx")(arrays[0]), graph.expected())


def test_inspect(graph):
    inspection = tf2onnx_cpp.inspect("-a model.pb", nodes="Tanh", batch=5)
    assert inspection.keys() == records.Inspection.__annotations__.keys()
    assert inspection["outputs"][0]["shape"] == [5, 2]
    assert [node["op"] for node in inspection["nodes"]] == ["Tanh"]


def test_verify_raises_on_a_mismatch(graph):
    tf2onnx_cpp.convert("-a model.pb", "out.onnx")
    (expected,) = graph.expected()
    np.savez("right.npz", x0=graph.arrays[0], y0=expected)
    np.savez("wrong.npz", x0=graph.arrays[0], y0=expected + 1)
    found = tf2onnx_cpp.verify(None, "out.onnx", data="right.npz")["verification"]
    assert found.keys() == records.Verification.__annotations__.keys()
    assert found["outputs"][0].keys() == records.Comparison.__annotations__.keys()
    with pytest.raises(tf2onnx_cpp.MismatchError, match="y0") as raised:
        tf2onnx_cpp.verify(None, "out.onnx", data="wrong.npz", report="kept.json")
    assert raised.value.report == json.loads(Path("kept.json").read_text())
    assert raised.value.report["verification"]["passed"] is False


@pytest.mark.parametrize(
    ("arguments", "kind", "named"),
    [
        ({"opset": 99}, tf2onnx_cpp.UsageError, "99"),
        ({"opset": "new"}, tf2onnx_cpp.UsageError, "--opset"),
        ({"patch": "none.json"}, tf2onnx_cpp.InvalidInputError, "none.json"),
        ({"output": "no/such.onnx"}, tf2onnx_cpp.WriteError, "no/such.onnx"),
    ],
)
def test_errors_carry_the_report(graph, arguments, kind, named):
    with pytest.raises(kind, match=named) as raised:
        tf2onnx_cpp.convert("-a model.pb", **arguments)
    assert raised.value.report["exit_code"] == kind.exit_code


def test_an_unsupported_op_is_in_the_report():
    path = Frozen(lambda x: tf.raw_ops.IgammaGradA(a=x, x=x), floats(3, 3)).save()
    with pytest.raises(tf2onnx_cpp.UnsupportedError) as raised:
        tf2onnx_cpp.convert(path)
    assert "IgammaGradA" in [entry["op"] for entry in raised.value.report["unsupported_ops"]]


def test_an_earlier_report_is_not_taken_for_this_run(graph):
    tf2onnx_cpp.convert("-a model.pb", "out.onnx", report="kept.json")
    with pytest.raises(tf2onnx_cpp.UsageError) as raised:
        tf2onnx_cpp.convert("-a model.pb", "out.onnx", report="kept.json", patch="kept.json")
    assert raised.value.report is None


def test_inspect_raises():
    with pytest.raises(tf2onnx_cpp.InvalidInputError, match=r"^can't read absent\.pb"):
        tf2onnx_cpp.inspect("absent.pb")


def test_warnings_are_python_warnings(graph):
    with pytest.warns(tf2onnx_cpp.ConversionWarning, match="--custom-ops names Foo") as caught:
        tf2onnx_cpp.convert("-a model.pb", custom_ops=["Foo"], dry_run=True)
    assert caught[0].filename == __file__


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="opset"):
        tf2onnx_cpp.inspect("model.pb", opset=11)


@pytest.mark.parametrize(
    ("command", "keywords", "positional"),
    [
        ("convert", options.ConvertOptions, {"output"}),
        ("verify", options.VerifyOptions, {"onnx"}),
        ("export", options.ExportOptions, {"output", "to"}),
    ],
)
def test_each_flag_is_a_keyword(command, keywords, positional):
    script = run("completion", "fish").stdout
    flags = {name.replace("-", "_") for name in re.findall(rf"{command}' -l (\S+)", script)}
    others = {"graphdef", "input", "saved_model", "help", "verbose", "debug", "quiet", *positional}
    assert flags - others == set(keywords.__annotations__)


def test_the_modules_are_the_command(graph, module):
    result = module("tf2onnx_cpp.convert", "--graphdef=-a model.pb", "--output", "out.onnx")
    assert result.returncode == 0, result.stderr
    assert_same(Model("out.onnx")(*graph.arrays), graph.expected())
    assert module("tf2onnx_cpp", "inspect", "absent.pb").returncode == 3
