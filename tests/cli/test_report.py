import json
import os
from pathlib import Path

import numpy as np
import onnx.reference
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, run
from harness.graphs import Frozen, floats, v1

X = floats(1, 6, 6, 3)


def network(x):
    for name in "ab":
        x = tf.nn.conv2d(x, floats(3, 3, 3, 3), 1, "SAME", name=f"{name}/conv")
        x = tf.tanh(tf.nn.bias_add(x, floats(3), name=f"{name}/bias"), name=f"{name}/tanh")
    return x


def report_of(*args, exit_code=0):
    assert run("convert", *args, "--report", "report.json").returncode == exit_code
    report = json.loads(Path("report.json").read_text())
    assert (report["format_version"], report["exit_code"]) == (1, exit_code)
    return report


@pytest.mark.parametrize("flags", [[], ["--inputs-as-nchw", "x0", "--outputs-as-nchw", "y0"]])
def test_each_value_is_the_tensor_that_the_report_says(flags):
    graph = Frozen(network, X)
    report = report_of(graph.save(), *flags)
    assert (report["status"], report["opset"], report["onnx"]) == ("ok", 15, "model.onnx")
    values = {value["name"]: value for value in report["values"]}
    model = onnx.load("model.onnx")
    made = [name for node in model.graph.node for name in node.output]
    assert set(values) == {"x0:0", *made, *(weight.name for weight in model.graph.initializer)}
    conv = next(value for value in values.values() if value["onnx_op"] == "Conv")
    assert (conv["source_node"], conv["source_tensor"]) == ("a/conv", "a/bias:0")
    assert conv["layout"] == "channels_first"

    def as_in_onnx(name):
        with v1.Session(graph=graph.graph) as session:
            tensor = session.run(values[name]["source_tensor"], {"x0:0": X})
        return tensor.transpose(values[name]["permutation"] or range(4))

    made = [name for name in made if values[name]["source_tensor"]]
    assert {"a/tanh:0", "b/bias:0", "y0:0"} <= {values[name]["source_tensor"] for name in made}
    results = onnx.reference.ReferenceEvaluator(model).run(made, {"x0:0": as_in_onnx("x0:0")})
    assert_same(results, list(map(as_in_onnx, made)))


def test_failures_are_reported():
    graph = Frozen(lambda x: tf.numpy_function(np.sort, [x], tf.float32, name="sort"), X)
    report = report_of(graph.save(), exit_code=4)
    assert report["status"] == "unsupported"
    assert [(op["op"], op["node"]) for op in report["unsupported_ops"]] == [("PyFunc", "sort")]
    assert report["inputs"] == [{"name": "x0:0", "dtype": "float32", "shape": [1, 6, 6, 3]}]
    assert "absent.pb" in report_of("absent.pb", exit_code=3)["errors"][0]
    assert "--what" in report_of("model.pb", "--what", exit_code=2)["errors"][0]


def test_ops_that_need_another_opset_are_reported():
    source = Frozen(lambda x: tf.cumsum(tf.round(x), 1), X).save()
    refused = report_of(source, "--opset", 7, exit_code=4)
    assert "Cumsum" in [op["op"] for op in refused["unsupported_ops"]]
    assert report_of(source)["unsupported_ops"] == []


def test_a_dry_run_leaves_only_the_report():
    graph = Frozen(lambda x, unused: x @ floats(3, 2000), X, X)
    flags = [graph.save(), *graph.flags, "--external-data", "--output_frozen_graph", "frozen.pb"]
    report = report_of(*flags, "--dry-run")
    assert sorted(os.listdir()) == ["model.pb", "report.json"]
    assert report["dry_run"]
    assert report["warnings"] == ["no output depends on the input x1:0"]
    assert report["outputs"][0]["shape"] == convert(*flags).outputs["y0:0"]
