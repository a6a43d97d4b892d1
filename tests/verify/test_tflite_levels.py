"""What counts as a difference in a quantized model."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from harness.converter import convert
from harness.tflite_models import TfliteModel, options_of, quantization
from onnx import numpy_helper

WIDTH = 32
STEP = 1 / 32


def dense_layers(count=3, dtype=np.int8, gain=1, float_ports=False):
    """Each layer makes its input, and so any error in it, `gain` times as large."""
    generator = np.random.default_rng(0)
    model = TfliteModel()
    graph = model.main
    step = STEP / 256 if dtype == np.int16 else STEP
    levels = {"quantization": quantization(step, 0 if dtype == np.int16 else 3)}
    x = graph.input([8, WIDTH], *([np.float32] if float_ports else [dtype]), name="x")
    if float_ports:
        graph.op("QUANTIZE", [x], [x := graph.tensor([8, WIDTH], dtype, "rounded", **levels)])
    elif dtype != np.float32:
        graph.table.tensors[x].quantization = levels["quantization"]
    for number in range(count):
        weights = generator.integers(-127, 128, [WIDTH, WIDTH], np.int8)
        scale = quantization(gain / weights.std() / WIDTH**0.5)
        inputs = [x, graph.constant(weights, quantization=scale), -1]
        fields = {} if dtype == np.float32 else levels
        x = graph.tensor([8, WIDTH], dtype, f"dense{number}", **fields)
        graph.op("FULLY_CONNECTED", inputs, [x], options_of("FULLY_CONNECTED"))
    if float_ports:
        graph.op("DEQUANTIZE", [x], [x := graph.tensor([8, WIDTH], name="y")])
    graph.table.outputs = [x]
    return model.save()


def damage_second_layer(path, count):
    """Negates the largest of its weights."""
    model = onnx.load(path)
    weights = {each.name: each for each in model.graph.initializer if len(each.dims) == 2}
    read = [name for node in model.graph.node for name in node.input if name in weights]
    weight = weights[list(dict.fromkeys(read))[1]]
    values = numpy_helper.to_array(weight).copy()
    largest = np.argsort(values, None)[-count:]
    values.flat[largest] = values.min()
    weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    onnx.save(model, "damaged.onnx")
    return "damaged.onnx"


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ({}, []),
        ({"float_ports": True}, []),
        ({"dtype": np.int16}, []),
        ({"dtype": np.float32}, []),
        ({}, ["--dequantize"]),
    ],
    ids=["int8", "float ports", "int16", "dynamic range", "dequantized"],
)
def test_one_wrong_weight_is_found_without_asking_for_layers(verify, kind, flags):
    path = convert(dense_layers(**kind), *flags).path
    result = verify("model.tflite", "--onnx", path, *flags)
    assert result.verdicts == ["match"] and {"dense0", "dense1", "dense2"} <= set(result.layers)
    result = verify("model.tflite", "--onnx", damage_second_layer(path, 1), *flags, exit_code=5)
    # The later layers are computed from the wrong one on both sides.
    wrong = [each["source_tensor"] for each in result.found["layers"] if each["verdict"] != "match"]
    assert wrong == result.found["first_divergence"]["source_nodes"] == ["dense1"]


@pytest.mark.parametrize("float_ports", [False, True])
def test_samples_span_the_range(verify, float_ports):
    verify(dense_layers(1, float_ports=float_ports), "--verify", "--save-data", "data.npz")
    x = np.load("data.npz")["in/x"]
    levels = x / STEP + 3 if float_ports else x
    assert levels.min() < -120 and levels.max() > 120


def test_rounding_that_adds_up_is_no_fault(verify):
    flags = [dense_layers(8, gain=3), "--dequantize", "--onnx", "converted.onnx"]
    convert(*flags[:2])
    np.savez("real.npz", x=np.random.default_rng(0).normal(size=[8, WIDTH]))
    result = verify(*flags, "--data", "real.npz", "--save-data", "all.npz")
    assert result.verdicts == ["rounding"] and "each layer by itself is right" in result.stdout
    verify(*flags, "--data", "real.npz", "--atol", STEP, exit_code=5)

    # Right layers don't excuse a difference from other outputs than LiteRT's.
    stored = dict(np.load("all.npz"))
    np.savez("other.npz", **stored | {"out/dense7": -stored["out/dense7"]})
    verify(*flags, "--data", "other.npz", "--layers", exit_code=5)


def test_another_converters_model_is_judged_by_its_outputs(verify):
    model = onnx.load(convert(dense_layers()).path)
    model.producer_name = "other"
    onnx.save(model, "other.onnx")
    result = verify("model.tflite", "--onnx", "other.onnx")
    assert (result.verdicts, result.layers) == (["match"], [])
    verify("model.tflite", "--onnx", damage_second_layer("other.onnx", 4), exit_code=5)


def test_a_layer_that_no_output_shows_fails_only_on_request(verify):
    model = TfliteModel()
    graph = model.main
    levels = {"quantization": quantization(STEP)}
    x = graph.input([8, WIDTH], np.int8, "x", **levels)
    doubled = graph.tensor([8, WIDTH], np.int8, "doubled", **levels)
    graph.op("ADD", [x, x], [doubled], options_of("ADD"))
    y = graph.output([8, WIDTH], np.int8, "y", quantization=quantization(1000))
    graph.op("QUANTIZE", [doubled], [y])
    damaged = onnx.load(convert(model.save()).path)
    next(node for node in damaged.graph.node if node.op_type == "Add").op_type = "Sub"
    onnx.save(damaged, "damaged.onnx")
    assert "no output shows it" in verify("model.tflite", "--onnx", "damaged.onnx").stderr
    verify("model.tflite", "--onnx", "damaged.onnx", "--layers", "--html", "page", exit_code=5)
    assert "doubled" in Path("page").read_text()
