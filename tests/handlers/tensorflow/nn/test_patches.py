import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
IMAGES, FILTER = floats(2, 7, 6, 3), floats(3, 2, 3)
FEW_VALUES = np.round(IMAGES)
# Neighbours that no float tells apart, on both sides of bit 31.
HUGE = ints(FEW_VALUES, np.int64) + 2**60 + 2**31


def pools(x):
    return [
        raw.MaxPoolWithArgmax(input=x, ksize=[1, *size, 1], strides=[1, *strides, 1],
                              padding=padding, include_batch_in_index=padding == "VALID")
        for size, strides, padding in
        [((3, 2), (2, 1), "VALID"), ((3, 4), (2, 3), "SAME"), ((1, 2), (4, 4), "SAME")]
    ]  # fmt: skip


def dilations(x, weights):
    return [
        raw.Dilation2D(input=x, filter=weights, strides=[1, *strides, 1], rates=[1, *rates, 1],
                       padding=padding)
        for strides, rates, padding in
        [((1, 2), (2, 1), "VALID"), ((2, 1), (1, 3), "SAME"), ((1, 1), (1, 9), "SAME")]
    ]  # fmt: skip


def volume_patches(x):
    return [
        raw.ExtractVolumePatches(
            input=x, ksizes=[1, 2, 3, 2, 1], strides=[1, 1, 2, 3, 1], padding=padding
        )
        for padding in ("SAME", "VALID")
    ]


test_patches = cases_test([
    case("argmax with ties", pools, FEW_VALUES, needs=(8, 11)),
    case("argmax of the lowest value", pools, np.where(IMAGES < 1, -np.inf, IMAGES)),
    case("argmax of bytes", pools, FEW_VALUES.astype(np.int8)),
    case("argmax of huge integers", pools, HUGE),
    case("argmax of unsigned integers", pools, ints(FEW_VALUES, np.int64).astype(np.uint64)),
    *[case(f"dilations of {x.dtype}", dilations, x, (3 * FILTER).astype(x.dtype),
           fixed=[(), {0, 1}])
      for x in (IMAGES, IMAGES.astype(np.float16), (40 * IMAGES).astype(np.int8), HUGE)],
    *[case(f"volume patches of {x.dtype}", volume_patches, x)
      for x in (floats(2, 3, 6, 5, 2), (9 * floats(1, 2, 3, 4, 1)).astype(np.int16))],
])  # fmt: skip
