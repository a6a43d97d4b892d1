"""TFLite and TensorFlow.js models through the Python API."""

import inspect
from pathlib import Path

import numpy as np
import pytest
import tf2onnx_cpp
from harness.converter import Model, assert_same
from harness.graphs import floats
from harness.tflite_models import TfliteModel, quantization
from loader.tfjs.tfjs_files import TfjsModel, dense
from loader.tflite.containers import add_signature, zipped
from tf2onnx_cpp import records

from loader.tflite import samples

from_tflite = tf2onnx_cpp.convert.from_tflite
X = floats(1, 4, 5, 3)


def ports(values):
    return {v.name: [dim.dim_value for dim in v.type.tensor_type.shape.dim] for v in values}


@pytest.fixture
def source():
    model = TfliteModel()
    graph = model.main
    x, sine = graph.input(X.shape, name="main_x:0"), graph.tensor(X.shape, name="sine, [inner]")
    graph.op("SIN", [x], [sine])
    graph.op("NEG", [sine], [y := graph.output(X.shape, name="call:0")])
    add_signature(graph, "serving_default", [("x", x)], [("y", y)])
    return model.save()


def quantized():
    model = TfliteModel()
    graph = model.main
    x = graph.input([4], np.int8, "x", quantization=quantization(0.5, 3))
    graph.op("DEQUANTIZE", [x], [graph.output([4], name="y")])
    return model


def test_from_tflite_has_python_tf2onnxs_arguments():
    parameters = inspect.signature(from_tflite).parameters.values()
    assert " ".join(p.name for p in parameters if p.kind != p.KEYWORD_ONLY) == (
        "tflite_path input_names output_names opset custom_ops custom_op_handlers custom_rewriter "
        "inputs_as_nchw outputs_as_nchw extra_opset shape_override target large_model output_path"
    )


def test_from_tflite(source):
    proto, storage = from_tflite(source, opset=13)
    assert (proto.opset_import[0].version, storage) == (13, None)
    assert [path.name for path in Path().iterdir()] == [source]
    assert from_tflite(source, opset=13, output_path="out.onnx")[0] == proto
    assert_same(Model("out.onnx")(X), [-np.sin(X)])


@pytest.mark.parametrize(
    ("arguments", "inputs", "outputs"),
    [
        ({"inputs_as_nchw": ["main_x:0"]}, {"x": [1, 3, 4, 5]}, ["y"]),
        ({"shape_override": {"main_x:0": [2, 4, 5, 3]}}, {"x": [2, 4, 5, 3]}, ["y"]),
        ({"use_graph_names": True}, {"main_x:0": [1, 4, 5, 3]}, ["call:0"]),
        ({"output_names": ["sine, [inner]"]}, {"x": [1, 4, 5, 3]}, ["sine, [inner]"]),
        (
            {"input_names": ["sine, [inner]"], "shape_override": {"sine, [inner]": [7, 1, 1, 1]}},
            {"sine, [inner]": [7, 1, 1, 1]},
            ["y"],
        ),
    ],
)
def test_from_tflite_takes_the_names_of_tensors(source, arguments, inputs, outputs):
    graph = from_tflite(source, **arguments)[0].graph
    assert (ports(graph.input), list(ports(graph.output))) == (inputs, outputs)


def test_from_tflite_with_state_and_a_large_model():
    proto, storage = from_tflite(samples.accumulator().save(), large_model=True)
    assert storage is not None
    assert_same(list(tf2onnx_cpp.first_state(proto).values()), [floats(3)])


def test_from_tflite_refuses(source):
    with pytest.raises(tf2onnx_cpp.UsageError, match="'z', which is none of x"):
        from_tflite(source, shape_override={"z": [1]})
    with pytest.raises(tf2onnx_cpp.UsageError, match="tflite_path"):
        from_tflite(None)
    with pytest.raises(tf2onnx_cpp.InvalidInputError, match="absent"):
        from_tflite("absent.tflite")


def test_a_quantized_model_in_a_bundle():
    models = {"a.tflite": samples.adding().to_bytes(), "b.tflite": quantized().to_bytes()}
    Path("both.task").write_bytes(zipped(models))
    chosen = {"tflite": "both.task", "bundle_model": "b.tflite"}
    found = tf2onnx_cpp.inspect(**chosen)
    assert found.keys() == records.Inspection.__annotations__.keys()
    assert found["quantized_ports"] == [records.QuantizedPort(name="x", scale=0.5, zero_point=3)]
    report = tf2onnx_cpp.convert(output="out.onnx", dequantize=True, **chosen)
    assert report["inputs"][0]["dtype"] == "float32"
    assert tf2onnx_cpp.verify(None, "out.onnx", dequantize=True, **chosen)["verification"]["passed"]


def test_tfjs():
    source = TfjsModel(dense)
    tf2onnx_cpp.convert(tfjs=source.save(), output="out.onnx")
    x = floats(2, 3)
    assert_same(Model("out.onnx")(x), source.expected({"x:0": x}))
