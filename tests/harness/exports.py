"""Exporting an ONNX model with the real binary, and running it in TensorFlow or LiteRT."""

import collections
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper
from tf2onnx_cpp.verification.litert_runtime import feed, outputs_of

from harness.converter import Model, assert_same, run

each_target = pytest.mark.parametrize("target", ["saved-model", "tflite"])


def read_report():
    return json.loads(Path("report.json").read_text())


def as_text(array):
    array = np.asarray(array)
    return np.vectorize(bytes.decode, otypes=[object])(array) if array.dtype.kind in "OS" else array


class SavedModel:
    def __init__(self, path):
        self.loaded = tf.saved_model.load(str(path))
        self.signature = self.loaded.signatures["serving_default"]
        self.ops = collections.Counter(op.type for op in self.signature.graph.get_operations())

    def __call__(self, feeds):
        results = self.signature(**{name: tf.constant(array) for name, array in feeds.items()})
        return {name: as_text(result.numpy()) for name, result in results.items()}


class GraphDef:
    def __init__(self, path):
        graph_def = tf.compat.v1.GraphDef.FromString(Path(path).read_bytes())
        with tf.Graph().as_default() as self.graph:
            tf.import_graph_def(graph_def, name="")
        self.ops = collections.Counter(node.op for node in graph_def.node)
        self.outputs = [port["name"] for port in read_report()["outputs"]]

    def __call__(self, feeds):
        with tf.compat.v1.Session(graph=self.graph) as session:
            results = session.run(self.outputs, {f"{name}:0": feeds[name] for name in feeds})
        return {name[:-2]: as_text(result) for name, result in zip(self.outputs, results)}


class Tflite:
    def __init__(self, path):
        self.interpreter = Interpreter(model_content=Path(path).read_bytes())
        self.ops = collections.Counter(op["op_name"] for op in self.interpreter._get_ops_details())

    def __call__(self, feeds):
        return outputs_of(feed(self.interpreter, feeds, strict=True))


def try_export(path, target, *flags):
    """The process, its report, and the model if there is one."""
    output = f"exported.{target}"
    result = run("export", path, "--to", target, "-o", output, "--report", "report.json", *flags)
    report = read_report() if result.returncode >= 0 else None
    runtime = {"saved-model": SavedModel, "graphdef": GraphDef, "tflite": Tflite}[target]
    return result, report, runtime(output) if result.returncode == 0 else None


def export(path, target, *flags):
    result, _, model = try_export(path, target, *flags)
    assert result.returncode == 0, result.stderr
    return model


def export_refusal(exit_code, path, *flags):
    result = run("export", path, "--output", "refused.tflite", *flags)
    assert result.returncode == exit_code, result.stderr
    assert not Path("refused.tflite").exists()
    return result.stderr


def assert_like_onnx_runtime(model, path, feeds):
    reference = Model(path)
    expected = reference.session.run(None, feeds)
    results = model(feeds)
    assert results.keys() == reference.outputs.keys()
    for name, want in zip(reference.outputs, expected):
        if want.dtype == object:
            np.testing.assert_array_equal(results[name], want, strict=True)
        else:
            assert_same([results[name]], [want])


class OnnxGraph:
    """An ONNX model that is written node by node. Arrays among a node's inputs become weights."""

    def __init__(self, opset=18):
        self.opset = opset
        self.graph = onnx.GraphProto(name="graph")
        self.feeds = {}

    def input(self, array, shape=None, name=None):
        name = name or f"x{len(self.feeds)}"
        self.feeds[name] = array
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.graph.input.append(helper.make_tensor_value_info(name, dtype, shape or array.shape))
        return name

    def value(self, given):
        if given is None or isinstance(given, str):
            return given or ""
        name = f"w{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(given), name))
        return name

    def add(self, op, *inputs, name=None, outputs=1, **attributes):
        name = name or f"{op.lower()}{len(self.graph.node)}"
        results = [f"{name}_{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
        inputs = list(map(self.value, inputs))
        self.graph.node.append(helper.make_node(op, inputs, results, name, **attributes))
        return results[0] if len(results) == 1 else results

    def save(self, outputs, path="model.onnx", **fields):
        del self.graph.output[:]
        for name in [outputs] if isinstance(outputs, str) else outputs:
            self.graph.output.add(name=name)
        imports = [helper.make_opsetid("", self.opset), helper.make_opsetid("local", 1)]
        onnx.save(
            helper.make_model(self.graph, opset_imports=imports, ir_version=10, **fields), path
        )
        return path

    def check(self, outputs, target, *flags):
        path = self.save(outputs)
        model = export(path, target, *flags)
        assert_like_onnx_runtime(model, path, self.feeds)
        return model
