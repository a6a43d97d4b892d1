"""Convolutions, dense layers and pools."""

import functools

import numpy as np
from harness.graphs import floats, ints
from harness.tflite_cases import (
    ALL_KINDS,
    EIGHT_BITS,
    INT8,
    assert_same_after_rounding,
    case,
    cases_test,
    graph_case,
)
from harness.tflite_models import options_of
from harness.tflite_operands import bias, const, weights

IMAGE = floats(2, 8, 7, 4)
VOLUME = floats(2, 4, 5, 6, 2)
BIAS = bias(floats(6))
HYBRID = (*INT8, "hybrid")
EVERY_KIND = (*ALL_KINDS, "hybrid")
ACTIVATIONS = ("RELU", "RELU6", "RELU_N1_TO_1")


def window(padding="SAME", strides=(1, 1), dilations=(), axes="hw"):
    return {
        "padding": padding,
        **{f"stride_{axis}": size for axis, size in zip(axes, strides)},
        **{f"dilation_{axis}_factor": size for axis, size in zip(axes, dilations)},
    }


WINDOWS = {
    "valid": window("VALID", (2, 1)),
    "strided": window("SAME", (2, 3)),
    "dilated": window("SAME", (1, 1), (2, 3)),
    "strided and dilated": window("SAME", (3, 2), (2, 2)),
}
FILTER = weights(floats(6, 3, 2, 4), 0)
DEPTHWISE = weights(floats(1, 3, 2, 8), 3)
conv = functools.partial(case, kinds=INT8, fixed=(-1,))
depthwise = functools.partial(conv, depth_multiplier=2)


def padded_conv(graph, inputs, outputs):
    x, *others = inputs
    like = graph.table.tensors[x]
    padded = graph.tensor(quantization=like.quantization)
    graph.table.tensors[padded].type = like.type
    graph.op("PAD", [x, graph.constant(ints([[0, 0], [1, 2], [0, 1], [0, 0]]))], [padded])
    graph.op("CONV_2D", [padded, *others], outputs, options_of("CONV_2D", **WINDOWS["valid"]))


test_convolutions = cases_test(
    [
        conv("CONV_2D", IMAGE, FILTER, BIAS, kinds=EVERY_KIND, ops={"Conv": 1}, **window()),
        *(
            conv(f"CONV_2D {name}", IMAGE, FILTER, BIAS, **options)
            for name, options in WINDOWS.items()
        ),
        *(
            conv(f"CONV_2D {each}", IMAGE, FILTER, BIAS, activation=each, **window())
            for each in ACTIVATIONS
        ),
        conv(
            "CONV_2D saturates",
            IMAGE,
            FILTER,
            BIAS,
            kinds=("uint8", "dequantized"),
            output_range=(0, 6),
            **window(),
        ),
        conv(
            "CONV_2D grouped", IMAGE, weights(floats(6, 3, 3, 2), 0), BIAS, kinds=HYBRID, **window()
        ),
        conv(
            "CONV_2D one scale", IMAGE, weights(floats(6, 1, 1, 4)), BIAS, kinds=HYBRID, **window()
        ),
        conv(
            "CONV_2D int4",
            IMAGE,
            weights(floats(6, 3, 3, 4), 0, bits=4),
            BIAS,
            kinds=("int8",),
            **window(),
        ),
        conv(
            "CONV_2D fed filter",
            IMAGE,
            FILTER.array,
            floats(6),
            kinds=("float",),
            fixed=[(-1,), (0, 1, 2, 3), ()],
            **window(),
        ),
        graph_case(
            "CONV_2D_after_PAD", padded_conv, IMAGE, FILTER, BIAS, kinds=EIGHT_BITS, fixed=(-1,)
        ),
        depthwise(
            "DEPTHWISE_CONV_2D",
            IMAGE,
            DEPTHWISE,
            bias(floats(8)),
            kinds=EVERY_KIND,
            activation="RELU6",
            **window(),
        ),
        *(
            depthwise(f"DEPTHWISE_CONV_2D {name}", IMAGE, DEPTHWISE, bias(floats(8)), **options)
            for name, options in WINDOWS.items()
        ),
        depthwise(
            "DEPTHWISE_CONV_2D free channels",
            IMAGE,
            DEPTHWISE,
            bias(floats(8)),
            kinds=("float",),
            fixed=(),
            **window(),
        ),
        # The kernel goes by the shapes.
        conv(
            "DEPTHWISE_CONV_2D without a multiplier", IMAGE, DEPTHWISE, bias(floats(8)), **window()
        ),
        case(
            "CONV_3D",
            VOLUME,
            const(floats(2, 3, 2, 2, 6)),
            BIAS,
            activation="RELU",
            fixed=(-1,),
            **window("SAME", (1, 2, 3), axes="dhw"),
        ),
        case(
            "CONV_3D dilated",
            VOLUME,
            const(floats(2, 2, 2, 2, 6)),
            None,
            fixed=(-1,),
            **window("VALID", (1, 1, 1), (2, 1, 3), "dhw"),
        ),
    ]
)


def transposed(name, size, padding, strides, *more, kernel=(3, 2), **settings):
    filters = weights(floats(6, *kernel, 4), 0)
    return conv(
        f"TRANSPOSE_CONV {name}",
        [2, *size, 6],
        filters,
        floats(2, 3, 4, 4),
        *more,
        **window(padding, strides),
        **settings,
    )


test_transposed_convolutions = cases_test(
    [
        transposed("same", (6, 8), "SAME", (2, 2), BIAS, kinds=EVERY_KIND),
        transposed("same and odd", (5, 10), "SAME", (2, 3)),
        transposed("valid", (7, 5), "VALID", (2, 1), BIAS, activation="RELU6"),
        transposed("valid with a rest", (8, 9), "VALID", (2, 2)),
        transposed("small kernel", (9, 8), "SAME", (3, 2), kernel=(1, 1)),
        case(
            "TRANSPOSE_CONV fed shape",
            ints([2, 6, 8, 6]),
            FILTER,
            floats(2, 3, 4, 4),
            fixed=[(0,), (1, 2, 3)],
            **window("SAME", (2, 2)),
        ),
        case(
            "CONV_3D_TRANSPOSE",
            [2, 4, 10, 11, 6],
            const(floats(2, 3, 2, 6, 2)),
            VOLUME,
            BIAS,
            activation="RELU",
            fixed=(-1,),
            **window("SAME", (1, 2, 2), axes="dhw"),
        ),
        case(
            "CONV_3D_TRANSPOSE dilated",
            [2, 6, 7, 7, 6],
            const(floats(2, 3, 2, 6, 2)),
            VOLUME,
            fixed=(-1,),
            **window("VALID", (1, 1, 1), (2, 1, 1), "dhw"),
        ),
    ]
)

ROWS = floats(2, 3, 64)
DENSE = floats(6, 64)

test_products = cases_test(
    [
        case("FULLY_CONNECTED", ROWS[0], weights(DENSE), BIAS, kinds=ALL_KINDS),
        case(
            "FULLY_CONNECTED per channel", ROWS[0], weights(DENSE, 0), BIAS, kinds=("int8", "int16")
        ),
        case("FULLY_CONNECTED flattens", floats(2, 4, 32), weights(DENSE), None, kinds=INT8),
        case(
            "FULLY_CONNECTED keeps axes", ROWS, weights(DENSE), BIAS, keep_num_dims=True, kinds=INT8
        ),
        case("FULLY_CONNECTED vector", ROWS[0, 0], weights(DENSE), BIAS, keep_num_dims=True),
        *(
            case(f"FULLY_CONNECTED {each}", ROWS, weights(DENSE), BIAS, activation=each, kinds=INT8)
            for each in ACTIVATIONS
        ),
        case("FULLY_CONNECTED fed weights", ROWS, DENSE, floats(6)),
        case("FULLY_CONNECTED int4", ROWS, weights(DENSE, 0, bits=4), BIAS, kinds=("int8",)),
        *(
            case(
                f"FULLY_CONNECTED {name} {form}",
                ROWS,
                stored,
                BIAS,
                kinds=("hybrid",),
                **options,
                **settings,
            )
            for name, stored, options in (
                ("one scale", weights(DENSE), {"keep_num_dims": True}),
                ("per channel", weights(DENSE, 0), {"asymmetric_quantize_inputs": True}),
                ("int4", weights(DENSE, 0, bits=4), {}),
                ("blocks", weights(DENSE, bits=4, block_size=32), {"activation": "RELU"}),
            )
            # ONNX Runtime's kernel for narrow weights rounds the data too.
            for form, settings in (
                ("narrow", {"assert_same": assert_same_after_rounding}),
                ("expanded", {"flags": ("--dequantize",)}),
            )
        ),
        case(
            "BATCH_MATMUL",
            floats(2, 1, 3, 4),
            floats(3, 4, 5),
            kinds=(*INT8, "int16", "dequantized"),
        ),
        case("BATCH_MATMUL adj_x", floats(2, 4, 3), floats(4, 5), adj_x=True, kinds=INT8),
        case("BATCH_MATMUL adj_y", ROWS, weights(DENSE), adj_y=True, kinds=HYBRID),
        case(
            "BATCH_MATMUL plain integers",
            np.int8(30 * floats(2, 3)),
            np.int8(30 * floats(3, 2)),
            gives=np.int32,
        ),
    ]
)

POOLS = {
    "same": window("SAME", (2, 3)) | {"filter_height": 3, "filter_width": 4},
    "valid": window("VALID", (1, 2))
    | {"filter_height": 2, "filter_width": 3, "activation": "RELU_N1_TO_1"},
    "whole": window("VALID") | {"filter_height": 8, "filter_width": 7},
    "larger than the image": window("SAME", (2, 2))
    | {"filter_height": 11, "filter_width": 9, "activation": "RELU"},
}

test_pools = cases_test(
    [
        case(
            f"{op} {name}",
            2 * IMAGE,
            kinds=kinds if name == "same" else kinds[:2],
            one_scale=True,
            levels_off=off,
            **options,
        )
        for op, kinds, off in (
            ("AVERAGE_POOL_2D", ALL_KINDS, 1),
            ("MAX_POOL_2D", ALL_KINDS, 0),
            ("L2_POOL_2D", ("float",), 0),
        )
        for name, options in POOLS.items()
    ]
)
