"""Quantization-aware models become integer kernels where those are right, and only there."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, kernels_of
from harness.fusions import each
from harness.graphs import Frozen, floats

IMAGE, ROWS = floats(3, 8, 8, 16), floats(40, 64)
KERNEL, MATRIX = floats(3, 3, 16, 8) / 12, floats(64, 32) / 8
STEP = 8 / 255
ENDS = np.linspace(2, 4, 16, dtype=np.float32)


def levels(x, low=-4.0, high=4.0, **options):
    return tf.quantization.fake_quant_with_min_max_vars(x, low, high, **options)


def by_channel(weights, low=None, **options):
    high = np.abs(weights).reshape(-1, weights.shape[-1]).max(0)
    return tf.quantization.fake_quant_with_min_max_vars_per_channel(
        weights, -high if low is None else low * high, high, narrow_range=True, **options
    )


def signed(x, end=4.0, **options):
    return tf.quantization.quantize_and_dequantize_v2(x, -end, end, range_given=True, **options)


def conv(x, kernel, bias=None):
    return tf.nn.conv2d(x, kernel, 1, "SAME") + (floats(8) if bias is None else bias)


def dense(x, matrix):
    return x @ matrix + floats(32)


def checked(function, x, opset, may_move=0.0):
    """A share of `may_move` of the results may lie one level from TensorFlow's."""
    graph = Frozen(function, x, shapes=[[None, *x.shape[1:]]])
    model = convert(graph.save(), *graph.flags, "--opset", opset)
    [expected] = graph.expected()
    for [result] in model.in_each_runtime(x):
        has_moved = np.isclose(np.abs(result - expected), STEP, rtol=1e-3)
        assert has_moved.mean() <= may_move
        assert_same([np.where(has_moved, expected, result)], [expected])
    return model


@each(
    per_channel=lambda x: levels(conv(levels(x), by_channel(KERNEL))),
    per_tensor=lambda x: levels(conv(levels(x), levels(KERNEL, -0.3, 0.25))),
    signed=lambda x: signed(conv(signed(x), signed(KERNEL, 0.3)), 127 * STEP),
    implied_relu=lambda x: levels(tf.nn.relu(conv(levels(x), by_channel(KERNEL))), 0.0, 8.0),
    other_relu=lambda x: levels(tf.nn.relu(conv(levels(x), by_channel(KERNEL)))),
    after_a_pool=lambda x: levels(
        conv(tf.nn.max_pool(levels(x), 2, 2, "VALID"), by_channel(KERNEL))
    ),
    batch_norm=lambda x: levels(conv(levels(x), by_channel(KERNEL)) * floats(8, seed=1) + 0.5),
)
@pytest.mark.parametrize("opset", [13, 21])
def test_convolutions_run_on_integers(function, opset):
    # The kernel rounds the bias.
    model = checked(function, IMAGE, opset, may_move=0.005)
    assert model.ops["Floor"] == model.ops["Round"] == 0
    assert model.ops["Transpose"] == 2
    assert kernels_of(model)["QLinearConv"] == 1


@each(
    with_levels_after=lambda x: levels(dense(levels(x), by_channel(MATRIX))),
    with_floats_after=lambda x: dense(levels(x), by_channel(MATRIX)),
    without_bias=lambda x: levels(levels(x) @ by_channel(MATRIX)),
    reshaped=lambda x: dense(
        tf.reshape(levels(tf.reshape(x, [-1, 8, 8])), [-1, 64]), by_channel(MATRIX)
    ),
    tokens=lambda x: levels(dense(levels(tf.reshape(x, [-1, 5, 64])), by_channel(MATRIX))),
    coarse_bias=lambda x: levels(dense(levels(x, -40.0, 40.0), by_channel(MATRIX, num_bits=3))),
)
def test_products_run_on_integers(function):
    kernels = kernels_of(checked(function, ROWS, 15, may_move=0.005))
    assert kernels["QGemm"] + kernels["QLinearMatMul"] + kernels["MatMulIntegerToFloat"] == 1


def test_extremes_do_not_saturate():
    matrix = np.float32([[1] * 64, [-1] * 64]).T
    rows = np.float32([[4] * 64, [-4] * 64])
    checked(lambda x: signed(x) @ signed(matrix, 1.0), rows, 15)


@each(
    float_weights=lambda x: levels(conv(levels(x), KERNEL)),
    float_transposed_weights=lambda x: levels(
        tf.nn.conv2d_transpose(levels(x), KERNEL.swapaxes(2, 3), [3, 8, 8, 8], 1)
    ),
    zero_point_for_each_channel=lambda x: levels(
        conv(levels(x), by_channel(KERNEL, low=np.linspace(-1, -0.2, 8, dtype=np.float32)))
    ),
    scale_for_each_input=lambda x: levels(
        conv(levels(x), tf.transpose(by_channel(KERNEL.swapaxes(2, 3)), [0, 1, 3, 2]))
    ),
    scale_for_each_channel_of_the_data=lambda x: levels(
        conv(
            tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -ENDS, ENDS),
            by_channel(KERNEL),
        )
    ),
    bias_past_int32=lambda x: levels(conv(levels(x), by_channel(KERNEL * 1e-8))),
    coarse_bias=lambda x: levels(conv(levels(x, -60.0, 60.0), by_channel(KERNEL, num_bits=3))),
    two_ranges=lambda x: levels(tf.reshape(levels(x, -20.0, 17.1234), [-1, 16])),
    softmax=lambda x: levels(tf.nn.softmax(levels(x)), 0.0, 0.61),
    average_with_padding=lambda x: levels(tf.nn.avg_pool(levels(x, -3.1, 3.3456), 3, 1, "SAME")),
    sum_and_product=lambda x: levels(
        levels(levels(x, -3.1, 3.3456) * levels(x, -2.3, 3.7891)) + levels(x, -1.3, 5.7321)
    ),
    sixteen_bits=lambda x: levels(conv(levels(x, num_bits=16), by_channel(KERNEL))),
    weights_alone=lambda x: conv(x, by_channel(KERNEL)),
    product_of_floats=lambda x: tf.reshape(x, [-1, 64]) @ by_channel(MATRIX),
    product_with_float_weights=lambda x: levels(dense(levels(tf.reshape(x, [-1, 64])), MATRIX)),
)
@pytest.mark.parametrize("opset", [9, 10, 21, 28])
def test_no_rewrite_changes_the_result(function, opset):
    checked(function, IMAGE, opset, may_move=0.001)


@pytest.mark.parametrize(
    ("options", "first_opset"),
    [({}, 10), ({"narrow_range": True}, 10), ({"num_bits": 4}, 10), ({"num_bits": 12}, 21)],
)
def test_the_ops_are_used_from_the_opset_that_has_them(options, first_opset):
    for opset in (first_opset - 1, first_opset):
        model = checked(lambda x: levels(x, -1.1, 2.2, **options), ROWS, opset)
        assert (
            model.ops["QuantizeLinear"] == model.ops["DequantizeLinear"] == (opset == first_opset)
        )


@each(
    whole_steps=lambda x: levels(x, 0.0, 255.0),
    negative_levels=lambda x: levels(x, -128.0, 127.0),
    inexact_step=lambda x: tf.quantization.fake_quant_with_min_max_args(x * 2, 0, 6, 4),
    after_a_pool=lambda x: levels(
        tf.nn.avg_pool1d(levels(x[..., None], -64.0, 63.5), 2, 1, "VALID"), -64.0, 63.5
    ),
    after_a_layer=lambda x: levels(levels(x, -64.0, 63.5) @ np.eye(600, dtype="f"), -128.0, 127.0),
)
def test_ties_go_up(function):
    halves = np.arange(-150, 150, 0.5, np.float32)[None]
    assert checked(function, halves, 15).ops["Floor"] == 0


@each(
    conv=lambda x: levels(conv(levels(x), levels(KERNEL, -0.3, 0.25))),
    dense=lambda x: levels(dense(levels(tf.reshape(x, [-1, 64])), levels(MATRIX, -0.3, 0.25))),
)
def test_a_bias_loads_at_the_first_opset_with_pairs(function):
    assert checked(function, IMAGE, 10, may_move=0.001).ops["QuantizeLinear"] == 2


def test_a_quotient_just_below_a_tie_goes_down():
    checked(lambda x: levels(x, 0.0, 1.0), np.float32([[0.25, 0.5, 0.75]]), 15)
