"""Whole quantized models in TFLite: their ports, their sizes and their regions."""

import logging
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from harness.converter import run
from harness.exports import export_refusal, read_report
from harness.onnx_networks import ints, resnet18
from harness.onnx_regions import branch, loop
from harness.qdq_graphs import QdqGraph, operators_of, run_with_and_without_xnnpack
from onnxruntime import quantization


def layer(g, x):
    w = g.weights(4, 4, 3, 3, axis=0)
    return g.add("Conv", x, w, g.bias(x, w, 4), pads=[1] * 4)


@pytest.mark.parametrize("flags", [[], ["--no-optimize"], ["--inputs-as-nhwc", "x0"]])
def test_integer_ports_carry_their_scales(flags):
    g = QdqGraph(dtype=np.uint8)
    x = g.data(2, 4, 6, 5, free=[0])
    y = g.rounded(layer(g, x))
    outputs = [y, g.add("Identity", y), x]
    g.grids |= {outputs[1]: g.grids[y], "x0": g.grids[x]}
    result = g.export_tflite(outputs, "--integer-io", "--report", "report.json", *flags)
    assert all(each.endswith(":int8") for each in operators_of("model.tflite"))

    interpreter = Interpreter("model.tflite")
    ports = [*interpreter.get_input_details(), *interpreter.get_output_details()]
    grids = {port["name"]: port["quantization"] for port in ports}
    assert grids == {name: (g.grids[name][0], int(g.grids[name][1]) - 128) for name in grids}
    reported = read_report()["quantized_ports"]
    assert {each["name"]: (each["scale"], each["zero_point"]) for each in reported} == grids
    assert "x0  scale {:.9g}, zero point {}".format(*grids["x0"]) in result.stdout + result.stderr

    levels = (np.round(g.feeds["x0"] / grids["x0"][0]) + grids["x0"][1]).astype(np.int8)
    feeds = {"x0": levels.transpose(0, 2, 3, 1) if "x0" in flags else levels}
    for results in run_with_and_without_xnnpack("model.tflite", feeds):
        reals = {n: (r.astype(np.float32) - grids[n][1]) * grids[n][0] for n, r in results.items()}
        g.assert_within_a_step(outputs, reals)


def test_integer_ports_are_verified():
    g = QdqGraph()
    g.export_tflite(
        [g.rounded(layer(g, g.data(1, 4, 6, 5)))],
        "--integer-io",
        "--verify",
        "--python",
        sys.executable,
    )


def test_integer_ports_need_rounding_and_tflite():
    g = QdqGraph()
    x = g.data(3, 4)
    path = g.save([g.add("Sin", x, outputs=["wave"]), g.add("Neg", "x0", outputs=["other"])])
    message = export_refusal(4, path, "--integer-io")
    assert "all that read this input to round it" in message
    assert "wave" in message
    assert "this output to be dequantized" in message
    result = run("export", path, "--to", "graphdef", "--integer-io")
    assert (result.returncode, "needs --to tflite" in result.stderr) == (2, True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_ports_of_bytes_keep_their_type_and_values(dtype):
    g = QdqGraph(dtype=dtype)
    levels = g.input(np.arange(240).reshape(2, 4, 6, 5).astype(dtype))
    x = g.dequantized(levels, (np.float32(0.02), dtype(100)))
    other = g.dequantized(levels, (np.float32(0.5), dtype(3)))
    y = g.add("QuantizeLinear", layer(g, x), np.float32(0.1), dtype(90))
    g.grids[y] = 1, 0
    same = g.add("QuantizeLinear", g.add("Transpose", other), np.float32(0.5), dtype(3))
    halved = g.add("Div", same, dtype(2))
    operators = g.check_tflite([y, same, halved])
    assert operators["CONV_2D:int8"] == 1
    assert not any("float" in each for each in operators)


def test_regions_get_integer_kernels():
    g = QdqGraph()
    x = g.data(1, 4, 6, 5)
    grid, w = g.grids[x], g.weights(4, 4, 1, 1, axis=0)
    levels = g.add("QuantizeLinear", x, *grid)

    def convolved(inner):
        y = inner.add("Conv", inner.add("DequantizeLinear", levels, *grid), w)
        return [inner.add("QuantizeLinear", y, *grid)]

    def turn(inner, _, carried):
        y = inner.add("Relu", inner.add("DequantizeLinear", carried, *grid))
        return [np.True_, inner.add("QuantizeLinear", y, *grid)]

    chosen = branch(g, g.input(np.array(True)), convolved, lambda _: [levels])
    g.check_tflite([g.dequantized(loop(g, g.input(np.array(2)), [chosen], turn), grid)])


def test_operators_state_the_version_that_their_types_need():
    g = QdqGraph()
    y = g.rounded(layer(g, g.data(1, 4, 6, 5)))
    y = g.add("Conv", y, g.weights(8, 2, 3, 3, axis=0), group=2)
    g.export_tflite([g.add("Unsqueeze", y, ints(0))])
    model = schema.Model.GetRootAs(Path("model.tflite").read_bytes())
    codes = [model.OperatorCodes(i) for i in range(model.OperatorCodesLength())]
    op = schema.BuiltinOperator
    assert {(code.BuiltinCode(), code.Version()) for code in codes} >= {
        (op.QUANTIZE, 1),
        (op.CONV_2D, 3),
        (op.CONV_2D, 6),
        (op.DEQUANTIZE, 2),
        (op.DEQUANTIZE, 5),
    }


SIGNED, UNSIGNED = quantization.QuantType.QInt8, quantization.QuantType.QUInt8
OPERATORS = quantization.QuantFormat.QOperator


@pytest.mark.parametrize(
    "settings",
    [
        {"per_channel": True},
        {"extra_options": {"ActivationSymmetric": True, "AddQDQPairToWeight": True}},
        {"activation_type": UNSIGNED, "weight_type": UNSIGNED},
        {"activation_type": UNSIGNED, "weight_type": SIGNED, "quant_format": OPERATORS},
    ],
)
def test_a_resnet_of_onnx_runtimes_quantizer_stays_quantized(settings, caplog):
    caplog.set_level(logging.ERROR)
    network = resnet18(width=16)
    # As PyTorch exports it: the normalizations are folded.
    for node in network.graph.node:
        if node.op_type == "BatchNormalization":
            node.op_type = "Identity"
            del node.input[1:]
    samples = iter([network.feeds])

    class Reader(quantization.CalibrationDataReader):
        def get_next(self):
            return next(samples, None)

    network.save("logits", "float.onnx")
    quantization.quantize_static("float.onnx", "model.onnx", Reader(), **settings)
    result = run("export", "model.onnx", "-o", "model.tflite", "--inputs-as-nhwc", "image")
    assert result.returncode == 0, result.stderr
    operators = operators_of("model.tflite")
    assert [each for each in operators.elements() if "float" in each] == ["DEQUANTIZE:float32"]
    assert Path("model.tflite").stat().st_size < 1.1 * Path("model.onnx").stat().st_size
