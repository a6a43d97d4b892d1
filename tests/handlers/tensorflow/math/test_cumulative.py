import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
BOTH = (raw.Cumprod, raw.CumulativeLogsumexp)


def each_way(axis, ops=BOTH):
    ways = ({}, {"exclusive": True}, {"reverse": True}, {"exclusive": True, "reverse": True})
    return lambda x: [op(x=x, axis=axis, **way) for op in ops for way in ways]


def spaced(start, stop, count):
    return [raw.LinSpace(start=start, stop=stop, num=num) for num in (count, 1, 2)]


test_cumulative = cases_test([
    case("short", each_way(-2), floats(2, 3, 4)),
    case("long", each_way(1), floats(2, 20, dtype=np.float64)),
    case("empty", lambda x: [op(x=x, axis=axis) for op in BOTH for axis in (0, 1)], floats(0, 12)),
    case("extremes", each_way(0), np.float32([-np.inf, -np.inf, -200, 300, 1, np.inf])),
    case("zero before an overflow", tf.math.cumprod, np.arange(200, dtype=np.float32)),
    case("int64", each_way(0, BOTH[:1]), ints([2**31 + 1, -3, 2**29 + 1, 9], np.int64)),
    case("narrow types", lambda x, y: [tf.math.cumprod(x), tf.math.cumulative_logsumexp(y)],
         ints([7, 9, 11], np.uint8), floats(5, dtype=np.float16)),
    case("run-time axis", tf.math.cumprod, floats(2, 3, 4), ints(-2)),
    case("linspace", spaced, np.float32(-1), np.float32(2.5), ints(6)),
    case("linspace to infinity", spaced, np.float64(1), np.float64(np.inf), ints(3, np.int64)),
])  # fmt: skip
