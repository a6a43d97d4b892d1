import numpy as np
import tensorflow as tf
from harness.converter import refusal
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test
from harness.xla import conv_numbers, dot_numbers, xla_case
from tensorflow.compiler.tf2xla.python import xla

CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")


def conv(x, kernel, pads, layouts=CHANNELS_LAST, strides=None, spread=None, holes=None, **more):
    ones = [1] * len(pads)
    kernel = floats(*kernel) if isinstance(kernel, tuple) else kernel
    numbers = conv_numbers(*layouts)
    return xla.conv(
        x, kernel, strides or ones, pads, spread or ones, holes or ones, numbers, **more
    )


def convolutions(x):
    return [
        conv(x, (3, 2, 4, 5), [[1, 0], [2, 3]], strides=[2, 1], holes=[1, 2]),
        conv(x, (2, 6, 3, 2), [[1, 2], [0, 0]], ("WNHC", "IOHW", "HCNW"), feature_group_count=2),
        conv(x, (2, 2, 4, 6), [[0, 1], [1, 0]], use_v2=True, batch_group_count=2),
        conv(x, (2, 2, 4, 3), [[3, 0], [0, 1]], strides=[1, 2], spread=[2, 3]),
        conv(x, (2, 2, 4, 3), [tf.shape(x)[:2] - 4] * 2),
        conv(x[:, 0], (3, 4, 2), [[1, 1]], ("NWC", "WIO", "NCW")),
    ]


def transposed_convolutions(x):
    return [
        conv(x, (3, 3, 4, 2), [[2, 1], [0, 3]], spread=[2, 2]),
        conv(x, (2, 3, 2, 6), [[1, 2], [2, 4]], spread=[3, 1], holes=[1, 2], feature_group_count=2),
    ]


def dots(x, y):
    return [
        xla.dot_general(x, y, dot_numbers([[2], [0]], [[0], [2]])),
        xla.dot_general(x, y, dot_numbers([[2, 0], [0, 2]]), use_v2=True),
        xla.dot_general(x, y, dot_numbers([[], []], [[2, 0], [0, 2]])),
        xla.dot_general(x[0, 0], y[:, 0, 0], dot_numbers([[0], [0]])),
        xla.dot_general(x[0, 0, 0], y, dot_numbers([[], []])),
        xla.dot_general(x[:, :, :0], y[:0], dot_numbers([[2], [0]], [[0], [2]])),
        xla.einsum(x, y, "abc,cda->dab"),
    ]


def wider_results(x):
    small = tf.cast(x * 40, tf.int8)
    halves = tf.cast(x * 300, tf.float16)
    rows = dot_numbers([[3], [3]], [[0, 1], [0, 1]])
    kernel = (floats(2, 2, 4, 3) * 40).astype(np.int8)
    return [
        xla.dot_general(small, small, rows, preferred_element_type=np.int32),
        xla.dot_general(small, small, rows),
        xla.dot_general(halves, halves, rows, preferred_element_type=np.float32),
        # With floats, XLA's CPU kernel reads stray memory for some negative pads.
        conv(small, kernel, [[-1, 1], [2, -1]], spread=[2, 1], preferred_element_type=np.int32),
    ]


def without_spatial_axes(x):
    none = ints([])
    numbers = conv_numbers("CN", "OI", "NC")
    return xla.conv(x, floats(5, 3), none, none.reshape(0, 2), none, none, numbers)


test_xla_products = cases_test(
    [
        xla_case("convolutions", convolutions, floats(4, 6, 5, 4)),
        xla_case(
            "transposed", transposed_convolutions, floats(2, 3, 4, 4), ops={"ConvTranspose": 2}
        ),
        # TensorFlow can't compile this one, though XLA defines it.
        case(
            "no_space",
            without_spatial_axes,
            floats(3, 2),
            reference=lambda x: tf.transpose(floats(5, 3) @ x),
        ),
        xla_case("dots", dots, floats(2, 3, 4), floats(4, 5, 2)),
        xla_case("wider_results", wider_results, floats(2, 3, 3, 4).clip(-3, 3)),
    ]
)


def test_damaged_dimension_numbers_are_refused():
    graph = Frozen(lambda x: xla.dot_general(x, x, dot_numbers([[0], [0]])), floats(3))
    [dot] = [op for op in graph.graph.get_operations() if op.type == "XlaDot"]
    for numbers, message in [
        (b"\x0a\x05", "damaged"),
        (dot_numbers([[1], [0]]).SerializeToString(), "left axes [1]"),
        (dot_numbers([[0], []]).SerializeToString(), "don't pair"),
    ]:
        dot._set_attr("dimension_numbers", tf.compat.v1.AttrValue(s=numbers))
        assert message in refusal(3, graph.save(), *graph.flags)
