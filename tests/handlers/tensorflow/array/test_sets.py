import numpy as np
import tensorflow as tf
from harness.graphs import ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
FLOATS = np.array([2, np.nan, 0, -0.0, np.nan, 2, -np.inf], np.float32)
WORDS = np.array(["b", "", "é", "b", "ab", ""], object)
LEFT = ints([[[5, -1, 5], [2, 3, 4]], [[7, 7, 7], [0, 9, 1]]])
RIGHT = ints([[[-1, 8], [6, 6]], [[7, 7], [1, 0]]])


def uniques(x):
    return [
        raw.Unique(x=x),
        raw.UniqueWithCounts(x=x, out_idx=tf.int64),
        raw.UniqueV2(x=x, axis=ints([])),
        raw.UniqueWithCountsV2(x=x, axis=[-1]),
        raw.ListDiff(x=x, y=x[1:3]),
    ]


def unique_slices(x):
    return [raw.UniqueWithCountsV2(x=x, axis=[axis]) for axis in (0, -1)]


def set_operations(a, b):
    return [
        raw.DenseToDenseSetOperation(set1=a, set2=b, set_operation=operation)
        for operation in ("a-b", "b-a", "intersection", "union")
    ]


test_sets = cases_test([
    case("floats", uniques, FLOATS),
    case("strings", uniques, WORDS),
    case("uint64", uniques, ints([2**63 + 1, 2**63, 3, 2**63 + 1], np.uint64)),
    case("empty", uniques, ints([])),
    case("bool", lambda x: raw.UniqueWithCounts(x=x), np.array([True, False, True])),
    case("slices", unique_slices, np.stack([LEFT, LEFT + 1, LEFT])[..., [0, 1, 0]]),
    case("slices with NaN", unique_slices, FLOATS[[[0, 1], [0, 1], [2, 0], [3, 0]]]),
    case("slices of strings", unique_slices, WORDS[[[0, 1], [2, 1], [3, 5]]]),
    case("empty slices", lambda x: raw.UniqueV2(x=x, axis=[0]), ints([[], [], []])),
    case("set operations", set_operations, LEFT, RIGHT),
    case("sets of strings", set_operations, WORDS.reshape(2, 3), WORDS[2:].reshape(2, 2)),
    case("empty sets", set_operations, LEFT[0], RIGHT[0, :, :0]),
])  # fmt: skip
