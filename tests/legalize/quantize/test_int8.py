"""--quantize int8: whole integer kernels, and floats where 8 bits would ruin the model."""

import numpy as np
import pytest
from harness.exports import OnnxGraph
from harness.graphs import floats
from harness.onnx_networks import encoder, ints, resnet18
from harness.quantizing import Quantized, error_of

ONE = np.float32(1)


def dense(graph, x, seed, gain=1, **options):
    weights = floats(32, 32, seed=seed) * np.float32(gain / 32**0.5)
    return graph.add("MatMul", x, weights, **options)


def conv(graph, x, seed, inputs=8):
    weights = floats(8, inputs, 3, 3, seed=seed) / np.float32(3 * inputs**0.5)
    return graph.add("Conv", x, weights, floats(8, seed=seed) / 4, pads=[1] * 4)


def assert_wholly_int8(quantized):
    assert quantized.float_ops() == [] and quantized.found["float_ops"] == {}
    assert quantized.ops["DEQUANTIZE"] == 1


@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_a_resnet_has_one_quantize_and_one_dequantize(flags):
    data = {"image": floats(8, 3, 64, 64, seed=1)}
    quantized = Quantized(resnet18().save("logits"), "int8", *flags, data=data)
    assert_wholly_int8(quantized)
    assert flags or (quantized.ops["QUANTIZE"], quantized.ops["RELU"]) == (1, 0)
    assert quantized.error({"image": floats(3, 3, 64, 64, seed=2)}) < 0.05
    [output] = quantized.found["outputs"]
    assert output["error"] == pytest.approx(quantized.error(data), rel=0.05)
    layers = {layer["node"]: layer for layer in quantized.found["layers"]}
    assert layers["/block4/a/Conv"]["op"] == "Conv"
    assert 0 < layers["/stem/Conv"]["added_error"] <= layers["/stem/Conv"]["error"] < 0.03
    assert "worst" in quantized.result.stderr + quantized.result.stdout and not quantized.warnings


def test_the_ops_of_mobile_networks_stay_in_int8():
    graph = OnnxGraph()
    add = graph.add
    x = conv(graph, graph.input(floats(6, 8, 12, 12), ["batch", 8, 12, 12]), 1)
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = conv(graph, add("Mul", x, add("Sigmoid", x)), 2)
    gate = add("HardSigmoid", conv(graph, add("GlobalAveragePool", x), 3))
    x = add("Mul", add("HardSwish", x), gate)
    parts = [add("LeakyRelu", conv(graph, x, 4)), add("Tanh", conv(graph, x, 5)), x]
    x = conv(graph, add("Concat", *parts, axis=1), 6, inputs=24)
    x = add("Resize", x, None, np.array([1, 1, 2, 2], np.float32))
    x = add("AveragePool", add("Div", x, 3 * ONE), kernel_shape=[3, 3], strides=[3, 3])
    x = add("Softmax", conv(graph, x, 7), axis=1)
    quantized = Quantized(graph.save(x), "int8", data=graph.feeds)
    assert_wholly_int8(quantized)
    assert quantized.ops["MAXIMUM"] == 0
    assert quantized.error(graph.feeds) < 0.1


def test_a_mask_works_even_if_no_sample_has_padding():
    ids = np.random.default_rng(0).integers(0, 50, (16, 9))
    padded = {"ids": ids, "mask": np.tile(np.arange(9) < 3, (16, 1)).astype(np.int64)}
    data = {**padded, "mask": np.ones_like(ids)}
    quantized = Quantized(encoder().save("hidden"), "int8", data=data)
    assert "SOFTMAX" in quantized.float_ops() and "FULLY_CONNECTED" not in quantized.float_ops()
    other = {**padded, "ids": np.where(padded["mask"], ids, 7)}
    first, second = (quantized.model(each)["hidden"][:, :3] for each in (padded, other))
    np.testing.assert_array_equal(first, second)
    assert quantized.error(data) < 0.1


@pytest.mark.parametrize(("fill", "is_input"), [(-1e4, True), (-np.inf, True), (-1e9, False)])
def test_an_added_mask_stays_float(fill, is_input):
    graph = OnnxGraph()
    mask = np.where(np.tri(32), 0, fill).astype(np.float32)
    scores = dense(graph, graph.input(floats(32, 32)), 1)
    weights = graph.add(
        "Softmax", graph.add("Add", scores, graph.input(mask) if is_input else mask)
    )
    quantized = Quantized(graph.save(dense(graph, weights, 2)), "int8", data=graph.feeds)
    assert quantized.float_ops() == ["ADD", "SOFTMAX"]
    assert quantized.error(graph.feeds) < 0.06


def test_a_state_that_was_always_zero_still_counts():
    graph = OnnxGraph()
    x, state = graph.input(floats(16, 32)), graph.input(np.zeros((16, 32), np.float32))
    y = graph.add("Add", dense(graph, x, 1, gain=0.01), dense(graph, state, 2))
    quantized = Quantized(graph.save(y), "int8", data=graph.feeds)
    assert quantized.error({**graph.feeds, state: floats(16, 32, seed=3)}) < 0.03


def test_a_bias_survives_tiny_weights():
    graph, weights, bias = OnnxGraph(), floats(32, 8, seed=1) / 6, np.linspace(-2, 2, 8, dtype="f")
    weights[:, ::2] *= [0, 1e-8, 1e-12, 1e-30]
    y = graph.add("Gemm", graph.input(floats(16, 32)), weights, bias)
    quantized = Quantized(graph.save(y), "int8", data=graph.feeds)
    assert_wholly_int8(quantized)
    [(got, expected)] = quantized.pairs(graph.feeds)
    np.testing.assert_allclose(got[:, ::2], expected[:, ::2], atol=0.03)


def test_scores_beside_boxes_keep_their_precision():
    graph = OnnxGraph()
    x = graph.input(floats(16, 32))
    boxes = graph.add("Mul", graph.add("Sigmoid", dense(graph, x, 1)), 640 * ONE)
    joined = graph.add("Concat", boxes, graph.add("Sigmoid", dense(graph, x, 2)), axis=1)
    path = graph.save(graph.add("Transpose", joined))
    [(got, expected)] = Quantized(path, "int8", data=graph.feeds).pairs(graph.feeds)
    assert error_of(got[32:], expected[32:]) < 0.03 and error_of(got[:32], expected[:32]) < 0.03


def test_sizes_that_are_computed_in_floats_stay_exact():
    graph = OnnxGraph()
    add, x = graph.add, graph.input(floats(1, 8, 6, 6), [1, 8, "height", "width"])
    y = conv(graph, x, 1)
    sizes = add("Mul", add("Cast", add("Shape", y), to=1), np.array([1, 1, 1.5, 1.5], "f"))
    y = add("Resize", y, None, None, add("Cast", add("Floor", sizes), to=7))
    quantized = Quantized(graph.save(y), "int8", data=graph.feeds)
    assert quantized.error({x: floats(1, 8, 40, 22, seed=2) / 2}) < 0.06


def test_an_op_without_a_kernel_stays_float_between_int8_layers():
    graph = OnnxGraph()
    x = graph.add("CumSum", dense(graph, graph.input(floats(16, 32)), 1), ints(1)[0])
    quantized = Quantized(graph.save(dense(graph, x, 2)), "int8", data=graph.feeds)
    assert quantized.float_ops() == ["CUMSUM"] and quantized.found["float_ops"] == {"CumSum": 1}
    assert quantized.error(graph.feeds) < 0.04


def test_the_advice_on_a_ruined_output_works():
    graph = OnnxGraph()
    x = graph.input(floats(16, 32))
    spike = np.diag(np.array([500] + [1] * 31, np.float32)) / 4
    y = graph.add("MatMul", graph.add("Relu", dense(graph, x, 1)), spike, name="up,[0]")
    y = graph.add("Slice", graph.add("Neg", y), ints(1), ints(32), ints(1))
    path = graph.save([y, dense(graph, x, 2)])
    [warning] = Quantized(path, "int8", data=graph.feeds).warnings
    assert f"the output {y} badly off" in warning
    assert r"--keep-float 'up\,\[0\]'" in warning and "--quantize dynamic" in warning
    kept = Quantized(path, "int8", "--keep-float", r"up\,\[0\]", data=graph.feeds)
    assert not kept.warnings and kept.error(graph.feeds) < 0.04


def test_the_advice_tells_when_it_loses_the_integer_ports():
    graph = OnnxGraph()
    first, second = floats(32, 32, seed=1) / 6, floats(32, 32, seed=2) / 6
    first[:, 0] *= 200
    second[0] = 0
    y = graph.add("MatMul", graph.input(floats(16, 32)), first, name="first")
    y = graph.add("MatMul", graph.add("Relu", y), second, name="second")
    for seed in (3, 4):
        y = dense(graph, graph.add("Relu", y), seed)
    [warning] = Quantized(graph.save(y), "int8", "--integer-io", data=graph.feeds).warnings
    kept, dynamic = warning.split(", and ")
    assert "first" in kept and kept.endswith(" but no --integer-io")
    assert dynamic.endswith("--quantize dynamic instead of int8 but no --integer-io")


@pytest.mark.parametrize("is_needed", [False, True])
def test_outliers_are_clipped_only_if_the_output_does_not_need_them(is_needed):
    graph, samples = OnnxGraph(), floats(2048, 32)
    samples[5, 0] = 150
    weights = floats(32, 32, seed=1) / 6
    weights[0] *= is_needed
    y = graph.add("MatMul", graph.input(samples), weights)
    quantized = Quantized(graph.save(y), "int8", data=graph.feeds)
    assert (quantized.found["clipped_share"] == 0) == is_needed
    assert quantized.error(graph.feeds) < (0.25 if is_needed else 0.03)
