"""The float ops that ONNX Runtime's optimizer leaves in a file."""

import numpy as np
import pytest
from harness.converter import Model, assert_same, run
from harness.exports import assert_like_onnx_runtime, each_target, export, export_refusal
from harness.graphs import floats
from harness.microsoft_ops import (
    FusedGraph,
    each_format,
    levels,
    ops_in,
    optimized_by_onnx_runtime,
)
from harness.onnx_networks import encoder, ints, resnet18


@each_target
def test_layers_with_activations(target):
    g = FusedGraph()
    x, image = g.floats(2, 3, 8, names=["n"]), g.floats(2, 4, 5, 5, names=["n"])
    matrix = g.floats(4, 8)
    outputs = [
        g.fused("Gelu", x),
        g.fused("BiasGelu", x, floats(8)),
        g.fused("FastGelu", x),
        g.fused("FastGelu", x, floats(8)),
        g.fused("QuickGelu", x),
        g.fused("QuickGelu", x, alpha=1.0),
        g.fused("Trilu", x, np.int64(1), upper=0),
        g.fused("Range", g.input(np.array(2, np.int32)), np.int32(7)),
        g.fused("NhwcMaxPool", g.input(levels(1, 5, 5, 3)), kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
        g.fused("FusedConv", image, floats(4, 4, 1, 1), None, image, activation="Relu"),
    ]
    for name, numbers in [("Tanh", None), ("LeakyRelu", [0.3]), ("Clip", [-1.0, 2.0]),
                          ("HardSigmoid", [0.1, 0.4]), ("Sigmoid", None)]:  # fmt: skip
        settings = {"activation": name, "activation_params": numbers, "group": 2, "pads": [1] * 4}
        outputs.append(g.fused("FusedConv", image, floats(6, 2, 3, 3), floats(6), **settings))
    slope = {"activation_alpha": 0.3}
    ramp = slope | {"activation_beta": 0.4}
    for name, settings in [("Relu", {}), ("LeakyRelu", slope), ("HardSigmoid", ramp)]:
        settings |= {"activation": name, "transB": 1, "alpha": 0.5, "beta": 2.0}
        outputs.append(g.fused("FusedGemm", matrix, floats(5, 8), floats(5), **settings))
    g.check(outputs, target)


@each_target
def test_products_with_transposes(target):
    g = FusedGraph()
    a, b = g.floats(3, 3, 3, 3), g.floats(3, 3, 3, 3)
    flags = ["transA", "transB", "transBatchA", "transBatchB"]
    outputs = [
        g.fused("FusedMatMul", a, b, alpha=0.5, **{f: n >> i & 1 for i, f in enumerate(flags)})
        for n in range(16)
    ]
    g.check([*outputs, g.fused("TransposeMatMul", g.floats(3), b, transA=1, transB=1)], target)


@each_target
def test_grid_sample(target):
    g = FusedGraph()
    image, grid = g.floats(1, 2, 4, 5), g.floats(1, 3, 3, 2)
    modes = ["bilinear", "nearest", "bicubic"]
    g.check([g.fused("GridSample", image, grid, mode=mode) for mode in modes], target)


@each_target
def test_normalizations(target):
    g = FusedGraph(opset=14)
    x, skip = g.floats(2, 3, 8, names=["n", "t"]), g.floats(2, 3, 8, names=["n", "t"])
    gain, shift, bias = (floats(8, seed=seed) for seed in range(3))
    ids = g.input(levels(2, 3, dtype=np.int32, most=4) % 5, ["n", "t"])
    mask = g.input(np.tri(2, 3, 1, np.int32), ["n", "t"])
    tables = [floats(5, 8, seed=seed) for seed in range(3)]
    g.fused("SkipLayerNormalization", x, skip, gain, shift, bias, outputs=["a", "", "", "a_sum"])
    g.fused("SkipSimplifiedLayerNormalization", x, skip, gain, bias, outputs=["b", "", "", "b_sum"])
    embed = "EmbedLayerNormalization"
    places = np.array([[4, 0, 2]], np.int32)
    outputs = [
        *["a", "a_sum", "b", "b_sum"],
        g.fused("SkipLayerNormalization", x, floats(1, 3, 8), gain, epsilon=0.1),
        g.add("LayerNormalization", x, gain, shift, axis=-1),
        g.add("SimplifiedLayerNormalization", x, gain, epsilon=0.1),
        *g.fused(embed, ids, mask, *tables, gain, shift, mask, outputs=3),
        *g.fused(embed, ids, None, *tables[:2], None, gain, shift, None, places, outputs=2),
    ]
    g.check(outputs, target)


@each_target
def test_a_float16_block(target):
    g, half = FusedGraph(), np.float16
    x = g.input(floats(2, 3, 8, dtype=half), ["n", "t", 8])
    gain, bias = floats(8, dtype=half), floats(8, dtype=half, seed=1)
    cache = [g.input(floats(2, 1, 0, 8, dtype=half), ["n", 1, "p", 8]) for _ in range(2)]
    lengths = np.array([2, 2], np.int32), np.int32(3)
    heads = {"num_heads": 1, "kv_num_heads": 1, "outputs": 3}
    packed = levels(4, 1, 8), floats(4, dtype=half)
    outputs = [
        g.fused("FastGelu", x, bias),
        g.fused("SkipLayerNormalization", x, x, gain, bias),
        g.fused("MultiHeadAttention", x, x, x, num_heads=2, unidirectional=1),
        *g.fused("GroupQueryAttention", x, x, x, *cache, *lengths, **heads),
        g.fused("MatMulNBits", x, *packed, K=8, N=4, block_size=16),
    ]
    g.check(outputs, target)


@each_target
def test_ops_that_only_the_gpu_runs_equal_their_plain_spellings(target):
    """ONNX Runtime has no CPU kernel for them, so it runs what each stands for."""
    gain, shift, bias, kernel = floats(4), floats(4, seed=1), floats(4, seed=2), floats(6, 4, 3, 3)
    g, plain = FusedGraph(), FusedGraph(opset=21)
    for graph in (g, plain):
        image, skip, x = graph.floats(2, 5, 5, 4), graph.floats(2, 4), graph.floats(2, 3, 4)
    add = plain.add

    def channels_first(op, x, *inputs, **attributes):
        y = add(op, add("Transpose", x, perm=[0, 3, 1, 2]), *inputs, **attributes)
        return add("Transpose", y, perm=[0, 2, 3, 1])

    norm = channels_first("GroupNormalization", image, gain, shift, num_groups=2)
    total = add("Add", add("Add", image, bias), add("Unsqueeze", skip, ints(1, 2)))
    left, right = add("Split", add("Add", x, bias), axis=2, num_outputs=2, outputs=2)
    dense = add("Add", add("MatMul", x, floats(4, 4)), bias)
    pairs = {
        g.fused("GroupNorm", image, gain, shift, groups=2, activation=1):
            add("Mul", norm, add("Sigmoid", norm)),
        g.fused("SkipGroupNorm", image, gain, shift, skip, bias, groups=2, activation=0):
            channels_first("GroupNormalization", total, gain, shift, num_groups=2),
        g.fused("NhwcConv", image, kernel.transpose(0, 2, 3, 1), strides=[2, 1]):
            channels_first("Conv", image, kernel, strides=[2, 1]),
        g.fused("BiasSplitGelu", x, bias): add("Mul", left, add("Gelu", right)),
        g.fused("BiasAdd", x, bias, x): add("Add", add("Add", x, bias), x),
        g.fused("GemmFastGelu", x, floats(4, 4), bias): add("Gelu", dense, approximate="tanh"),
        g.fused("BiasSoftmax", x, floats(2, 1, 4), axis=2, is_inner_broadcast=1):
            add("Softmax", add("Add", x, floats(2, 1, 4))),
        g.fused("BiasSoftmax", x, floats(3, 4), axis=2, is_inner_broadcast=0):
            add("Softmax", add("Add", x, floats(3, 4))),
    }  # fmt: skip
    results = export(g.save(pairs), target)(g.feeds)
    expected = Model(plain.save(pairs.values(), "plain.onnx")).session.run(None, g.feeds)
    assert_same([results[name] for name in pairs], expected)


@each_format
@pytest.mark.parametrize(
    ("network", "output", "op"),
    [(resnet18, "logits", "FusedConv"), (encoder, "hidden", "BiasGelu")],
)
def test_what_the_optimizer_saves(target, network, output, op):
    graph = network()
    path = optimized_by_onnx_runtime(graph.save(output), "ORT_ENABLE_EXTENDED")
    assert op in ops_in(path)
    assert_like_onnx_runtime(export(path, target), path, graph.feeds)


@pytest.mark.parametrize(
    ("op", "inputs", "settings", "code", "words"),
    [
        ("Gelu", [], {"strength": 1}, 4, "its attribute 'strength' is not supported"),
        ("Inverse", [], {}, 4, "part of com.microsoft"),
        ("BiasGelu", [], {}, 3, "wrong number of inputs"),
        ("BiasGelu", [ints(1, 2, 3, 4)], {}, 3, "its input 1 can't be int64"),
        ("BiasGelu", [floats(4, 1)], {}, 3, "does not fit"),
        ("FusedGemm", [floats(4, 4)], {"activation": "ScaledTanh"}, 4, "its activation ScaledTanh"),
        ("SkipLayerNormalization", [floats(4, 4), floats(4)], {"outputs": 2}, 4, "serve training"),
        ("ReorderInput", [], {"domain": "com.microsoft.nchwc"}, 4, "ORT_ENABLE_EXTENDED"),
    ],
)
def test_refusals(op, inputs, settings, code, words):
    g = FusedGraph()
    path = g.save(g.add(op, g.floats(4, 4), *inputs, **{"domain": "com.microsoft", **settings}))
    assert words in export_refusal(code, path)


def test_they_are_listed_and_counted():
    g = FusedGraph()
    path = g.save(g.fused("QuickGelu", g.floats(4)))
    assert "com.microsoft.QuickGelu" in run("inspect", path).stdout
    assert "com.microsoft.QuickGelu" in run("ops", "--to", "tflite").stdout
