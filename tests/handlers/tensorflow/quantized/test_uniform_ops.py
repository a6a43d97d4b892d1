"""The Uniform* ops, whose levels must be exactly TensorFlow's."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives
from harness.op_cases import case, cases_test
from tensorflow.core.util.quantization import uniform_quant_ops_attr_pb2 as attributes

raw = tf.raw_ops
SCALES, ZEROS = positives(4) / 50, ints([3, -7, 0, 20])
CHANNELS_LAST = attributes.UniformQuantizedConvolutionDimensionNumbersAttr(
    input_batch_dimension=0, input_feature_dimension=3, input_spatial_dimensions=[1, 2],
    kernel_input_feature_dimension=2, kernel_output_feature_dimension=3,
    kernel_spatial_dimensions=[0, 1], output_batch_dimension=0, output_feature_dimension=3,
    output_spatial_dimensions=[1, 2],
).SerializeToString()  # fmt: skip


def scaled(role, scales, zeros, axis=-1, top=127):
    """The arguments that say what an operand's levels stand for."""
    settings = {"scales": scales, "zero_points": zeros, "quantization_axis": axis}
    settings |= {"quantization_min_val": -top - 1, "quantization_max_val": top}
    return {role + name: value for name, value in settings.items()}


def weights(*shape):
    return tf.constant(np.random.default_rng(shape).integers(-128, 128, shape), tf.qint8)


def rounded(x):
    return raw.UniformQuantize(input=x, Tout=tf.qint8, **scaled("", 0.02, -5))


def elementwise(x, scales):
    small, wide = rounded(x), {"top": 10**6}
    large = raw.UniformQuantize(
        input=x, Tout=tf.qint32, **scaled("", scales / 99, ZEROS, 1, **wide)
    )
    bounds = {"min": tf.constant(-ZEROS - 50, tf.qint32), "max": tf.constant(ZEROS + 90, tf.qint32)}
    return [
        raw.UniformDequantize(input=small, Tout=tf.float32, **scaled("", scales, ZEROS, 1)),
        raw.UniformQuantizedClipByValue(operand=large, **bounds, **scaled("", scales, ZEROS, 1)),
        raw.UniformQuantizedAdd(
            lhs=large, rhs=large, **scaled("lhs_", scales, ZEROS, 1, **wide),
            **scaled("rhs_", 0.5, 9, **wide), **scaled("output_", 0.37, 4, top=9000)),
        [raw.UniformRequantize(input=large, Tout=tf.qint8, **scaled("input_", 1.0, 3, **wide),
                               **scaled("output_", to, ZEROS, 1))
         for to in (scales * 1e4, [2.0, 1e11, 1e-3, 256.0])],
    ]  # fmt: skip


def both_kinds(op, x, rhs, axes, **options):
    """The op on levels, and its hybrid on floats."""
    options |= {"rhs": rhs, **scaled("rhs_", SCALES, ZEROS, axes[0])}
    levels = {**scaled("lhs_", 0.02, -5), **scaled("output_", SCALES / 3, ZEROS, axes[1], 10**6)}
    return [
        getattr(raw, op)(lhs=rounded(x), Tout=tf.qint32, **levels, **options),
        getattr(raw, op + "Hybrid")(lhs=x, Tout=tf.float32, **options),
    ]


def products(x):
    op = "UniformQuantizedConvolution"
    return [
        both_kinds("UniformQuantizedDot", x[:, 0, 0], weights(6, 4), (1, 1)),
        both_kinds(op, x, weights(3, 2, 3, 4), (3, 3), padding="SAME", window_strides=[2, 3],
                   rhs_dilation=[1, 2], feature_group_count=2, dimension_numbers=CHANNELS_LAST),
        both_kinds(op, x, weights(4, 5, 2, 2), (0, 1), padding="EXPLICIT", lhs_dilation=[2, 1],
                   explicit_padding=[1, 0, 2, 1]),
    ]  # fmt: skip


test_uniform_ops = cases_test([
    case("elementwise", elementwise, floats(30, 4, 5), SCALES),
    case("products", products, floats(3, 5, 4, 6) * np.float32([1, 0, 3]).reshape(3, 1, 1, 1),
         fixed=(1, 3)),
])  # fmt: skip
