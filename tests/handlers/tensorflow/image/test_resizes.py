import itertools

import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
IMAGE = floats(2, 6, 4, 3)
MODES = {"legacy": {}, "corners": {"align_corners": True}, "centres": {"half_pixel_centers": True}}
KINDS = [
    (op, mode)
    for op in ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea")
    for mode in MODES
    if (op, mode) != ("ResizeArea", "centres")
]


def resize(op, mode, size=None):
    return lambda x, size=size: getattr(raw, op)(images=x, size=size, **MODES[mode])


def enlarge(op, mode, factor):
    return lambda x: resize(op, mode, tf.shape(x)[1:3] * factor)(x)


test_resizes = cases_test([
    *[case(f"{op} {mode} {size}", resize(op, mode, size), IMAGE, needs=(7, 11))
      for (op, mode), size in itertools.product(KINDS, [(11, 7), (4, 1), (12, 12)])],
    *[case(f"{op} {mode} by an input", resize(op, mode), IMAGE, ints([9, 3]))
      for op, mode in KINDS],
    *[case(f"{op} doubled", enlarge(op, "legacy", 2), IMAGE, needs=(7, 7), ops={"Shape": 0})
      for op in ("ResizeBilinear", "ResizeNearestNeighbor")],
    case("after a transpose",
         lambda x: tf.image.resize(tf.abs(tf.transpose(x, [0, 3, 1, 2])), [5, 7]), IMAGE),
    case("nearest where 1/41 rounds down", enlarge("ResizeNearestNeighbor", "legacy", 41), IMAGE),
    *[case(f"{op} uint8", resize(op, "centres", (9, 8)), (IMAGE * 30 + 128).astype(np.uint8))
      for op in ("ResizeBilinear", "ResizeNearestNeighbor")],
])  # fmt: skip
