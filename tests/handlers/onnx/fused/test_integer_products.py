"""Dynamically quantized models."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from harness.converter import assert_same
from harness.exports import assert_like_onnx_runtime, each_target, export, export_refusal
from harness.graphs import floats, positives
from harness.microsoft_ops import (
    FusedGraph,
    each_format,
    levels,
    ops_in,
    optimized_by_onnx_runtime,
)
from harness.onnx_networks import encoder
from harness.qdq_graphs import run_unfused
from onnxruntime import quantization

f32 = np.float32


def signed(*shape):
    """Up to 63, as ONNX Runtime's sums of two products overflow 16 bits on some processors."""
    return levels(*shape, dtype=np.int8, most=63)


def with_lowest(rows, count):
    """uint8 weights with a 0 in `count` rows. TFLite's kernel can't take that level as it is."""
    weights = levels(rows, 8) | 1
    weights[:count, 2] = 0
    return weights


def uneven_rows(*shape):
    """Rounding each row to its own range would give other results."""
    return floats(*shape) * positives(*shape[:-1], 1) ** 2 + f32(0.3)


@each_target
def test_int32_sums_are_exact_beyond_float32(target):
    g = FusedGraph()
    large = g.input(levels(2, 5000) | 0xE0, ["n", 5000])
    image = g.input(levels(1, 64, 4, 4) | 0xE0)
    outputs = [
        g.add("MatMulInteger", large, levels(5000, 3) | 0xE0),
        g.add("MatMulInteger", large, levels(5000, 3) & 0x1F, np.uint8(3), levels(3) | 0xF0),
        g.add("MatMulInteger", g.input(levels(2, 700), [2, "k"]), g.input(levels(700), ["k"])),
        g.add("MatMulInteger", g.input(levels(2, 3, 4)), g.input(signed(2, 4, 5)), np.uint8(200)),
        g.add("ConvInteger", image, levels(2, 64, 3, 3) | 0xE0, np.uint8(1), pads=[1] * 4),
        g.add("ConvInteger", image, levels(4, 32, 1, 1), np.uint8(250), np.uint8(9), group=2),
    ]
    g.check(outputs, target)


def test_a_sum_that_is_too_long_is_refused():
    g = FusedGraph()
    path = g.save(g.add("MatMulInteger", g.input(levels(1, 33000)), levels(33000, 1)))
    assert "33000 products is too long" in export_refusal(4, path)


def dense(g, x, weights, zero, scale):
    data, data_scale, data_zero = g.add("DynamicQuantizeLinear", x, outputs=3)
    sums = g.add("Cast", g.add("MatMulInteger", data, weights, data_zero, zero), to=1)
    return g.add("Mul", sums, g.add("Mul", data_scale, scale))


@each_target
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_the_data_is_rounded_as_a_whole(target, flags):
    g = FusedGraph()
    x = g.input(uneven_rows(2, 3, 16), ["n", "t", 16])
    scales = positives(8) / 100
    rounded, scale, zero = g.add("DynamicQuantizeLinear", x, outputs=3)
    image = g.add("Unsqueeze", rounded, np.array([1]))
    convolved = g.add("ConvInteger", image, levels(2, 1, 3, 3), zero, np.uint8(99), pads=[1] * 4)
    outputs = [
        dense(g, x, signed(16, 8), np.zeros(8, np.int8), scales),
        dense(g, x, signed(16, 8), None, f32(0.01)),
        dense(g, x, levels(16, 8), np.uint8(128), f32(0.01)),
        dense(g, x, with_lowest(16, 2), np.uint8(101), f32(0.01)),
        dense(g, x, with_lowest(16, 9), np.uint8(101), f32(0.01)),
        dense(g, x, levels(16, 8), levels(8), scales),
        dense(g, x, signed(16, 8), None, -scales),
        dense(g, x, signed(16, 8), None, floats(2, 3, 1)[:1, :1]),
        g.add("Mul", g.add("Cast", convolved, to=1), scale),
        g.add("Cast", g.add("Add", convolved, levels(2, 1, 1, dtype=np.int32, most=9999)), to=1),
        g.fused("DynamicQuantizeMatMul", x, signed(16, 8), scales, None, floats(8)),
        g.fused("MatMulIntegerToFloat", rounded, levels(16, 8), scale, scales, zero, levels(8)),
        *[rounded, scale, zero],
    ]
    model = g.check(outputs, target, *flags)
    for feed in (uneven_rows(1, 7, 16), -positives(1, 2, 16), np.zeros((1, 1, 16), f32)):
        assert_like_onnx_runtime(model, "model.onnx", {x: feed})


def test_a_dense_layer_is_one_kernel_with_narrow_weights():
    g = FusedGraph()
    y = dense(g, g.input(uneven_rows(1, 3, 256)), signed(256, 256), None, positives(256) / 100)
    model = g.check(g.add("Add", floats(256), y), "tflite")
    assert model.ops["FULLY_CONNECTED"] == 1
    assert not model.ops.keys() & {"DEQUANTIZE", "CAST", "ROUND"}
    assert Path("exported.tflite").stat().st_size < 1.1 * Path("model.onnx").stat().st_size


def test_tflites_own_kernel_rounds_as_xnnpack_does():
    g = FusedGraph()
    x = g.input(uneven_rows(2, 3, 64))
    model = g.check(dense(g, x, with_lowest(64, 3), levels(8), positives(8) / 100), "tflite")
    assert not model.ops.keys() & {"DEQUANTIZE", "ROUND"}
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    plain = Interpreter("exported.tflite", experimental_op_resolver_type=resolver)
    run = plain.get_signature_runner()
    assert_like_onnx_runtime(lambda feeds: run(**feeds), "model.onnx", g.feeds)


@each_target
def test_branches_share_their_weights(target):
    """As the two decoders do that Optimum merges into one file."""
    g = FusedGraph()
    x, choice = g.input(uneven_rows(1, 3, 256), [1, "t", 256]), g.input(np.array(True))
    weights = g.value(signed(256, 1024)), g.value(np.int8(0)), g.value(positives(1024) / 100)
    branches = {}
    for name, activation in [("then_branch", "Relu"), ("else_branch", "Neg")]:
        inner = FusedGraph()
        y = dense(inner, inner.add(activation, x), *weights)
        inner.graph.output.add(name=y)
        branches[name] = inner.graph
    model = g.check(g.add("If", choice, **branches), target)
    assert_like_onnx_runtime(
        model, "model.onnx", {x: uneven_rows(1, 5, 256), choice: np.array(False)}
    )
    if target == "tflite":
        assert Path("exported.tflite").stat().st_size < 1.2 * Path("model.onnx").stat().st_size


@each_target
def test_quantized_attention_and_embeddings(target):
    g = FusedGraph()
    data, scale, zero = g.add("DynamicQuantizeLinear", g.floats(2, 3, 8, names=["n"]), outputs=3)
    ids = g.input(levels(2, 3, dtype=np.int32, most=4) % 5, ["n", 3])
    mask = g.input(np.tri(2, 3, 1, np.int32), ["n", 3])
    past = g.input(floats(2, 2, 2, 4, 4), [2, "n", 2, 4, 4])
    projection = data, signed(8, 24), floats(24), scale
    tables = [levels(5, 8, seed=seed) for seed in range(3)] + [levels(8), levels(8, seed=1)]
    parameters = *positives(5) / 100, *levels(5)
    outputs = [
        g.fused("QAttention", *projection, positives(24) / 100, mask, zero, num_heads=2),
        *g.fused("QAttention", *projection, f32(0.01), None, zero, np.int8(2), past,
                 num_heads=2, unidirectional=1, outputs=2),
        *g.fused("QEmbedLayerNormalization", ids, mask, *tables, mask, *parameters, outputs=2),
    ]  # fmt: skip
    g.check(outputs, target)


def quantized_lstm(g, x, weights, zeros, states=(None,) * 3, **settings):
    count, _, width = weights[0].shape
    scales = [positives(*zeros.shape, seed=seed) / 400 for seed in range(2)]
    inputs = x, *weights, floats(count, 2 * width) / 4, *states, None
    parameters = scales[0], zeros, scales[1], zeros
    return g.fused(
        "DynamicQuantizeLSTM", *inputs, *parameters, hidden_size=width // 4, outputs=3, **settings
    )


@each_target
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_lstm_rounds_its_sequence_and_each_state(target, flags):
    g = FusedGraph()
    data = uneven_rows(5, 3, 6)
    # No row is this long, so it must not widen the range.
    data[4] *= 9
    free, fixed = g.input(data, ["t", "n", 6]), g.input(data)
    both = signed(2, 6, 16), signed(2, 4, 16)
    one = levels(1, 6, 16), levels(1, 4, 16)
    # The first row ends early, and its state stays the largest.
    first = floats(2, 3, 4) * f32([3, 1, 1])[:, None]
    states = g.input(np.int32([1, 4, 2]), ["n"]), *[g.input(first, [2, "n", 4])] * 2
    outputs = [
        *quantized_lstm(g, free, both, np.zeros((2, 16), np.int8), direction="bidirectional"),
        *quantized_lstm(g, free, both, np.zeros(2, np.int8), states, direction="bidirectional"),
        *quantized_lstm(g, fixed, one, np.uint8([120])),
        *quantized_lstm(g, g.input(data[:1]), one, np.uint8([128]), direction="reverse", clip=1.0),
    ]
    # Without the sequence as an output, ONNX Runtime keeps the states of rows that have ended.
    outputs += quantized_lstm(
        g, free, both, np.zeros(2, np.int8), states, direction="bidirectional"
    )[1:]
    g.graph.node[-1].output[0] = ""
    path = g.save(outputs)
    results = export(path, target, *flags)(g.feeds)
    # On one thread, as each thread would round its own rows of the batch.
    for name, expected in run_unfused(path, g.feeds).items():
        assert_same([results[name]], [expected])


@pytest.mark.parametrize("fault", ["direction", "scales", "zeros", "width"])
def test_a_malformed_lstm_is_refused(fault):
    g = FusedGraph()
    scales = positives(1, 5) if fault == "scales" else positives(1)
    zeros = np.zeros((1, 5) if fault == "zeros" else 1, np.int8)
    inputs = g.floats(2, 1, 7 if fault == "width" else 6), signed(1, 6, 16), signed(1, 4, 16)
    settings = {
        "hidden_size": 4,
        "direction": "bidirectional" if fault == "direction" else "forward",
    }
    y = g.fused("DynamicQuantizeLSTM", *inputs, *[None] * 5, *(scales, zeros) * 2, **settings)
    assert "DynamicQuantizeLSTM" in export_refusal(3, g.save(y))


def test_lstm_stores_its_weights_once():
    g = FusedGraph()
    weights = signed(1, 256, 1024), signed(1, 256, 1024)[:, ::-1]
    path = g.save(quantized_lstm(g, g.floats(3, 1, 256), weights, np.zeros(1, np.int8)))
    export(path, "tflite")
    assert Path("exported.tflite").stat().st_size < 1.1 * Path(path).stat().st_size


@each_format
@pytest.mark.parametrize("fuses", [False, True])
def test_what_the_quantizer_writes(target, fuses):
    graph, path = encoder(), "quantized.onnx"
    source = graph.save("hidden")
    quantization.quantize_dynamic(
        optimized_by_onnx_runtime(source, "ORT_DISABLE_ALL"), path, reduce_range=True
    )
    if fuses:
        path = optimized_by_onnx_runtime(path, "ORT_ENABLE_EXTENDED")
    assert ("DynamicQuantizeMatMul" if fuses else "MatMulInteger") in ops_in(path)
    assert_like_onnx_runtime(export(path, target), path, graph.feeds)
