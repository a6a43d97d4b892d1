"""A quantized TFLite network runs on ONNX Runtime's integer kernels from end to end."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from harness.converter import assert_same, convert, kernels_of
from harness.tflite_models import TfliteModel, quantization
from tf2onnx_cpp.verification.target_runner import load_in_opencv, load_in_openvino

CHANNELS = 8
FLOAT_LAYERS = {"Conv", "FusedConv", "FusedGemm", "Gemm", "MatMul", "ReduceMean"}


def levels(*shape):
    return np.random.default_rng(0).integers(-127, 128, shape, np.int8)


def in_litert(path, x):
    interpreter = Interpreter(path)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def classifier(has_dead_channel):
    """A convolution, a mean and a dense layer, with an int8 input and output."""
    model = TfliteModel()
    graph = model.main
    scales, biases = np.full(CHANNELS, 0.002), np.int32(levels(CHANNELS)) * 40
    if has_dead_channel:
        scales[0], biases[0] = 1e-7, 2**30
    x = graph.input([1, 6, 6, 3], np.int8, quantization=quantization(0.02, -5))
    kernel = graph.constant(levels(CHANNELS, 3, 3, 3), quantization=quantization(scales))
    bias = graph.constant(biases, quantization=quantization(0.02 * scales))
    features = graph.tensor([1, 6, 6, CHANNELS], np.int8, quantization=quantization(0.02, -128))
    relu = schema.ActivationFunctionType.RELU
    options = schema.Conv2DOptionsT(strideW=1, strideH=1, fusedActivationFunction=relu)
    graph.op("CONV_2D", [x, kernel, bias], [features], options)
    means = graph.tensor([1, CHANNELS], np.int8, quantization=quantization(0.01, -128))
    axes = graph.constant(np.int32([1, 2]))
    graph.op("MEAN", [features, axes], [means], schema.ReducerOptionsT())
    matrix = graph.constant(levels(5, CHANNELS), quantization=quantization(0.005))
    y = graph.output([1, 5], np.int8, quantization=quantization(0.02, 7))
    graph.op("FULLY_CONNECTED", [means, matrix, -1], [y], schema.FullyConnectedOptionsT())
    return model.save()


@pytest.mark.parametrize("has_dead_channel", [False, True])
def test_an_int8_network_has_no_float_layer(has_dead_channel):
    path, x = classifier(has_dead_channel), levels(1, 6, 6, 3)
    model = convert(path)
    for [y] in model.in_each_runtime(x):
        assert y.dtype == np.int8
        np.testing.assert_allclose(np.int32(y), in_litert(path, x), rtol=0, atol=1)
    assert FLOAT_LAYERS.intersection(kernels_of(model)) == set()


@pytest.mark.parametrize(("channels", "multiplier"), [(32, 1), (5, 1), (16, 2)])
@pytest.mark.parametrize("size", [3, 5])
def test_a_depthwise_layer_does_not_saturate(channels, multiplier, size):
    model = TfliteModel()
    graph, outputs = model.main, channels * multiplier
    x = np.full((1, 6, 6, channels), 127, np.int8)
    weights = np.full((1, size, size, outputs), 127, np.int8)
    inputs = [
        graph.input(x.shape, np.int8, quantization=quantization(0.01, -128)),
        graph.constant(weights, quantization=quantization([0.01] * outputs, axis=3)),
        graph.constant(np.zeros(outputs, np.int32), quantization=quantization([1e-4] * outputs)),
    ]
    y = graph.output([1, 6, 6, outputs], np.int8, quantization=quantization(0.33, -128))
    options = schema.DepthwiseConv2DOptionsT(strideW=1, strideH=1, depthMultiplier=multiplier)
    graph.op("DEPTHWISE_CONV_2D", inputs, [y], options)
    converted = convert(model.save())
    assert kernels_of(converted)["QLinearConv"] == 1
    for results in converted.in_each_runtime(x):
        assert_same(results, [in_litert("model.tflite", x)])


def dense_layer(is_hybrid):
    model = TfliteModel()
    graph = model.main
    matrix = graph.constant(levels(32, 64), quantization=quantization(0.01))
    if not is_hybrid:
        narrow, matrix = matrix, graph.tensor([32, 64])
        graph.op("DEQUANTIZE", [narrow], [matrix])
    inputs = [graph.input([3, 64]), matrix, graph.constant(np.float32(levels(32)) / 50)]
    graph.op("FULLY_CONNECTED", inputs, [graph.output([3, 32])], schema.FullyConnectedOptionsT())
    return model.save()


def test_float_data_is_rounded_only_where_litert_rounds_it():
    x = np.random.default_rng(1).standard_normal((3, 64), np.float32)
    exact = in_litert(dense_layer(is_hybrid=False), x)
    for results in convert("model.tflite").in_each_runtime(x):
        assert_same(results, [exact])

    error_of_litert = np.abs(in_litert(dense_layer(is_hybrid=True), x) - exact).max()
    model = convert("model.tflite")
    assert kernels_of(model)["MatMulNBits"] == 1
    for [y] in model.in_each_runtime(x):
        assert np.abs(y - exact).max() <= 1.5 * error_of_litert


def test_the_weights_of_a_hybrid_convolution_are_expanded_only_once():
    model = TfliteModel()
    graph, weights = model.main, levels(64, 3, 3, 64)
    kernel = graph.constant(weights, quantization=quantization(0.002))
    inputs = [graph.input([1, 6, 6, 64]), kernel, graph.constant(np.ones(64, np.float32))]
    options = schema.Conv2DOptionsT(strideW=1, strideH=1)
    graph.op("CONV_2D", inputs, [graph.output([1, 6, 6, 64])], options)
    converted = convert(model.save())
    assert Path(converted.path).stat().st_size < 1.1 * weights.nbytes
    assert {"Cast", "DequantizeLinear"}.intersection(kernels_of(converted)) == set()


@pytest.mark.parametrize("load", [load_in_opencv, load_in_openvino])
def test_a_quantized_sum_with_a_relu_runs_in_other_runtimes(load):
    model = TfliteModel()
    graph, x = model.main, levels(1, 6, 6, CHANNELS)
    tensors = [
        make(x.shape, np.int8, name, quantization=quantization(scale, zero))
        for make, name, scale, zero in [
            (graph.input, "x", 0.02, -5),
            (graph.tensor, "curve", 1 / 128, 0),
            (graph.output, "y", 0.013, -128),
        ]
    ]
    graph.op("TANH", tensors[:1], tensors[1:2])
    options = schema.AddOptionsT(fusedActivationFunction=schema.ActivationFunctionType.RELU)
    graph.op("ADD", tensors[:2], tensors[2:], options)
    converted = convert(model.save(), "--target", load.__name__.removeprefix("load_in_"))
    [y] = load(Path(converted.path).read_bytes())({"x": x}, ["y"])
    np.testing.assert_allclose(np.int32(y), in_litert("model.tflite", x), rtol=0, atol=1)
