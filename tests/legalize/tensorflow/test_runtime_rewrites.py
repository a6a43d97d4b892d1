"""Graphs that TensorFlow or LiteRT would rewrite into something else, or could not run."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, each_target, export
from harness.graphs import floats
from harness.onnx_networks import ints

IMAGE = floats(1, 4, 5, 5) * 3
f32 = np.float32


def convolved(graph, group=1):
    weights = floats(4, 4 // group, 1, 1), floats(4, seed=1)
    return graph.add("Conv", graph.input(IMAGE), *weights, group=group)


def dense(graph):
    return graph.add("Gemm", graph.input(floats(3, 4)), floats(4, 5), floats(5))


@each_target
@pytest.mark.parametrize("group", [1, 4])
@pytest.mark.parametrize(("shift", "divisor", "scale"), [(3, 6, 1.03), (3.008, 6, 1), (3, 5.8, 1)])
def test_nearly_a_hard_swish(target, group, shift, divisor, scale):
    g = OnnxGraph()
    x = convolved(g, group)
    gate = g.add("Clip", g.add("Add", x, f32(shift)), f32(0), f32(6))
    y = g.add("Mul", g.add("Mul", x, gate), f32(1 / divisor))
    for swish in (y, g.add("HardSwish", x)):
        # The pool keeps all in front of it channels-last, where TensorFlow sees the pattern.
        g.check(g.add("MaxPool", g.add("Mul", swish, f32(scale)), kernel_shape=[2, 2]), target)


@each_target
@pytest.mark.parametrize("numbers", [(0.7, 1, 0.5), (0.5**0.5, 1.008, 0.5), (0.5**0.5, 1, 0.508)])
def test_nearly_a_gelu(target, numbers):
    g = OnnxGraph()
    x, (root, one, half) = dense(g), map(f32, numbers)
    curve = g.add("Add", g.add("Erf", g.add("Mul", x, root)), one)
    g.check(g.add("Mul", g.add("Mul", curve, half), x), target)


@each_target
@pytest.mark.parametrize("slope", [1.5, -0.5, [0.1, 0.2, 0.3, 0.4, 0.5], [[[0.2]]]], ids=str)
def test_nearly_a_leaky_relu(target, slope):
    g = OnnxGraph()
    x = dense(g)
    g.check(g.add("Max", g.add("Mul", x, np.array(slope, "f")), x), target, "--no-optimize")


@each_target
@pytest.mark.parametrize("shape", [(), (1, 5), (1, 1, 5), (2, 1, 5)], ids=str)
def test_nearly_a_bias(target, shape):
    g = OnnxGraph()
    product = g.add("MatMul", g.input(floats(3, 4)), floats(4, 5))
    g.check(g.add("Relu", g.add("Add", product, g.input(floats(*shape)))), target)


@each_target
def test_a_constant_for_each_pixel_after_a_bias(target):
    g = OnnxGraph()
    y = g.add("Add", convolved(g), floats(1, 5, 5))
    g.check(g.add("MaxPool", y, kernel_shape=[2, 2]), target)


@each_target
@pytest.mark.parametrize(("images", "channels"), [(1, 0), (0, 2)])
def test_a_pad_of_more_than_the_image(target, images, channels):
    g = OnnxGraph()
    x = g.add("Pad", g.input(IMAGE), ints(images, channels, 1, 0, 0, 0, 0, 1))
    y = g.add("Conv", x, floats(3, 4 + channels, 2, 2))
    g.check(g.add("MaxPool", y, kernel_shape=[1, 1]), target)


@each_target
@pytest.mark.parametrize("op", ["Relu", "Floor", "Sign"])
def test_ties_in_front_of_an_arg_max(target, op):
    g = OnnxGraph()
    g.check(g.add("ArgMax", g.add(op, g.input(np.array([-0.7, -0.5, -0.2], "f")))), target)


@each_target
@pytest.mark.parametrize("divisor", [41, 47])
def test_a_whole_quotient_stays_whole(target, divisor):
    g = OnnxGraph()
    x = g.input(np.arange(1, 20, dtype="f") * divisor)
    g.check(g.add("Floor", g.add("Div", x, f32(divisor))), target)


@each_target
def test_sums_keep_their_order(target):
    g = OnnxGraph()
    x = g.add("Add", g.input(floats(8) * 9), f32(3 * 2**22))
    g.check(g.add("Add", x, f32(-3 * 2**22)), target)


@each_target
@pytest.mark.parametrize("rows", [2, "n"])
@pytest.mark.parametrize("is_constant", [False, True])
def test_a_product_of_nothing_is_zero(target, rows, is_constant):
    g = OnnxGraph()
    right = floats(0, 3) if is_constant else g.input(floats(0, 3))
    y = g.add("MatMul", g.input(floats(2, 0), [rows, 0]), right)
    [result] = export(g.save(g.add("Add", y, f32(1))), target)(g.feeds).values()
    np.testing.assert_array_equal(result, np.ones((2, 3), "f"), strict=True)


@each_target
@pytest.mark.parametrize("shape", [[2, 0, 3], ["n", 0, 3]], ids=str)
def test_other_ops_on_nothing(target, shape):
    g = OnnxGraph()
    x = g.add("Softmax", g.input(floats(2, 0, 3), shape))
    results = [
        g.add("ReduceSum", x, ints(1)),
        g.add("ReduceProd", x, ints(1)),
        g.add("Pad", x, ints(0, 1, 0, 0, 1, 0), f32(7)),
        g.add("Concat", x, g.input(floats(2, 1, 3)), axis=1),
        g.add("MatMul", x, floats(3, 4)),
    ]
    g.check(results, target)


@pytest.mark.parametrize("op", ["Conv", "AveragePool", "MaxPool"])
def test_same_padding_of_a_volume_with_long_strides(op):
    g = OnnxGraph()
    weights = [floats(2, 2, 1, 3, 1)] if op == "Conv" else []
    window = {"kernel_shape": [1, 3, 1], "strides": [3, 1, 1], "pads": [0, 1, 0, 0, 1, 0]}
    g.check(g.add(op, g.input(floats(1, 2, 6, 4, 2)), *weights, **window), "saved-model")
