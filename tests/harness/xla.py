"""Cases of XLA's ops, most of which TensorFlow runs only in a compiled function."""

import tensorflow as tf
from tensorflow.compiler.xla import xla_data_pb2

from harness.op_cases import case


def compiled(function):
    return lambda *inputs: tf.function(function, jit_compile=True, autograph=False)(*inputs)


def xla_case(name, function, *arrays, **options):
    return case(name, function, *arrays, reference=compiled(function), **options)


def on_scalars(function, *dtypes):
    """A computation. Without types, it takes two floats."""
    specs = [tf.TensorSpec([], dtype) for dtype in dtypes or [tf.float32] * 2]
    return tf.function(lambda *scalars: function(*scalars), autograph=False).get_concrete_function(
        *specs
    )


def gather_numbers(window, collapsed, indexed, vector_axis, **more):
    return xla_data_pb2.GatherDimensionNumbers(
        offset_dims=window,
        collapsed_slice_dims=collapsed,
        start_index_map=indexed,
        index_vector_dim=vector_axis,
        **more,
    )


def scatter_numbers(window, inserted, indexed, vector_axis, **more):
    return xla_data_pb2.ScatterDimensionNumbers(
        update_window_dims=window,
        inserted_window_dims=inserted,
        scatter_dims_to_operand_dims=indexed,
        index_vector_dim=vector_axis,
        **more,
    )


def dot_numbers(contracted, batch=((), ())):
    return xla_data_pb2.DotDimensionNumbers(
        lhs_contracting_dimensions=contracted[0],
        rhs_contracting_dimensions=contracted[1],
        lhs_batch_dimensions=batch[0],
        rhs_batch_dimensions=batch[1],
    )


def conv_numbers(image, kernel, result):
    """From layouts such as "NHWC", "HWIO" and "NHWC"."""
    spatial = [letter for letter in image if letter not in "NC"]
    return xla_data_pb2.ConvolutionDimensionNumbers(
        input_batch_dimension=image.index("N"),
        input_feature_dimension=image.index("C"),
        input_spatial_dimensions=map(image.index, spatial),
        kernel_input_feature_dimension=kernel.index("I"),
        kernel_output_feature_dimension=kernel.index("O"),
        kernel_spatial_dimensions=map(kernel.index, spatial),
        output_batch_dimension=result.index("N"),
        output_feature_dimension=result.index("C"),
        output_spatial_dimensions=map(result.index, spatial),
    )
