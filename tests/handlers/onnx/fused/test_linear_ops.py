"""Models in QOperator form."""

import numpy as np
import pytest
from harness.converter import Model
from harness.exports import each_target, export
from harness.graphs import floats, positives
from harness.microsoft_ops import FusedGraph, levels, ops_in, optimized_by_onnx_runtime
from harness.onnx_networks import resnet18
from onnxruntime import quantization

f32 = np.float32


def assert_within_a_step(results, expected):
    """Kernels differ in how they round a tie, and ONNX Runtime's softmax uses a table."""
    for (name, got), want in zip(results.items(), expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        assert len(np.unique(want)) > 4, name
        step = 1 if want.dtype.kind != "f" else 1e-4
        np.testing.assert_allclose(got.astype(float), want, rtol=0, atol=step, err_msg=name)


@each_target
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_each_op(target, dtype):
    g = FusedGraph()
    middle = np.iinfo(dtype).min + 128

    def grid(scale, offset):
        return f32(scale), dtype(middle + offset)

    def data(*shape):
        seed = len(g.feeds)
        return g.input(levels(*shape, dtype=dtype, seed=seed), ["n", *shape[1:]]), *grid(0.02, seed)

    # Up to 63, as ONNX Runtime's sums of two products overflow 16 bits on some processors.
    def weights(*shape, channels=()):
        zero = np.zeros(channels, np.int8)
        return levels(*shape, dtype=np.int8, most=63), positives(*channels) / f32(200), zero

    image, other, rows = data(2, 4, 6, 4), data(2, 4, 6, 4), data(2, 8)
    result, bias = grid(0.031, -7), levels(6, dtype=np.int32, most=3000)
    kernel, pool = weights(6, 2, 3, 3, channels=[6]), {"kernel_shape": [3, 2], "pads": [1] * 4}
    outputs = [
        g.add("QLinearConv", *image, *kernel, *result, bias, group=2, pads=[1] * 4),
        g.add("QLinearConv", *image, *weights(6, 4, 1, 1), *result, strides=[2, 2]),
        g.fused("QLinearConv", *image, *kernel, *result, bias, group=2, channels_last=1),
        g.add("QLinearMatMul", *image, *weights(4, 6, channels=[6]), *result),
        g.add("QLinearMatMul", *data(2, 3, 5), *data(2, 5, 3), *grid(0.1, 0)),
        g.fused("QGemm", *rows, *weights(6, 8, channels=[6]), bias, *result, transB=1),
        g.fused("QGemm", *rows, *weights(8, 6), bias, alpha=0.5),
        g.fused("QLinearAdd", *image, *other, *result),
        g.fused("QLinearMul", *image, levels(4, dtype=dtype), *grid(0.01, 3), *result),
        g.fused("QLinearConcat", *result, *image, *other, axis=1),
        g.fused("QLinearWhere", g.input(floats(2, 4, 6, 4) > 0), *image, *other, *result),
        g.fused("QLinearSigmoid", *image, *grid(1 / 256, -128)),
        g.fused("QLinearLeakyRelu", *image, *result, alpha=0.2),
        g.fused("QLinearSoftmax", *image, *grid(1 / 256, -128), axis=2, opset=13),
        g.fused("QLinearSoftmax", *image, *grid(1 / 256, -128), axis=2, opset=11),
        g.fused("QLinearAveragePool", *image, *result, **pool, count_include_pad=1),
        g.fused("QLinearAveragePool", *image, *result, **pool, channels_last=1),
        g.fused("QLinearGlobalAveragePool", *image, *grid(0.01, 0)),
        g.fused("QLinearGlobalAveragePool", *image, *grid(0.01, 0), channels_last=1),
        g.fused("QuantizeLinear", g.floats(2, 8), *result),
        g.fused("DequantizeLinear", *rows),
    ]
    path = g.save(outputs)
    results = export(path, target)(g.feeds)
    expected = Model(path).session.run(None, g.feeds)
    assert_within_a_step({name: results[name] for name in outputs}, expected)


def test_ops_without_a_kernel_equal_their_qdq_form():
    x_grid, y_grid = (f32(0.02), np.uint8(120)), (f32(0.03), np.uint8(130))
    kernel = levels(3, 2, 2, 2, dtype=np.int8), positives(2) / 200, np.zeros(2, np.int8)
    g, qdq = FusedGraph(), FusedGraph(opset=13)
    x = g.input(levels(1, 3, 4, 4))
    real = qdq.add("DequantizeLinear", qdq.input(g.feeds[x]), *x_grid)
    pairs = {
        g.fused("QLinearConvTranspose", x, *x_grid, *kernel, *y_grid, strides=[2, 2]):
            qdq.add("ConvTranspose", real, qdq.add("DequantizeLinear", *kernel), strides=[2, 2]),
        g.fused("QLinearReduceMean", x, *x_grid, *y_grid, axes=[2], keepdims=0):
            qdq.add("ReduceMean", real, axes=[2], keepdims=0),
    }  # fmt: skip
    path = qdq.save([qdq.add("QuantizeLinear", y, *y_grid) for y in pairs.values()], "qdq.onnx")
    results = export(g.save(pairs), "tflite")(g.feeds)
    expected = Model(path).session.run(None, g.feeds)
    assert_within_a_step({name: results[name] for name in pairs}, expected)


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.rest = iter([feeds])

    def get_next(self):
        return next(self.rest, None)


def test_what_the_quantizer_writes_becomes_integer_kernels():
    graph = resnet18()
    folded = optimized_by_onnx_runtime(graph.save("logits"), "ORT_ENABLE_BASIC")
    quantization.quantize_static(
        folded,
        "quantized.onnx",
        Samples(graph.feeds),
        quantization.QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    assert {"QLinearConv", "QLinearAdd", "QGemm"} <= ops_in("quantized.onnx")
    model = export("quantized.onnx", "tflite")
    assert (model.ops["QUANTIZE"], model.ops["DEQUANTIZE"]) == (1, 1)
    (want,) = Model("quantized.onnx").session.run(None, graph.feeds)
    step = np.ptp(want) / 255
    np.testing.assert_allclose(model(graph.feeds)["logits"], want, rtol=0, atol=3.5 * step)
