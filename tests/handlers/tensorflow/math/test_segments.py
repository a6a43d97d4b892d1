import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
X = floats(9, 2, 3)
SORTED = ints([1, 1, 1, 1, 1, 2, 4, 4, 4])
UNSORTED = ints([3, -1, 0, 3, 3, -7, 0, 5, 3], np.int64)
# Differences of running sums would carry these over into the later segments.
EXTREMES = np.array([1e30, 1, 2, 3, 4, np.inf, -np.inf, -np.inf, -np.inf], np.float32)
LARGE = ints([2**60 + 1, 2, -3, 2**31, 1, 7, -(2**40), 5, 2**32 + 9], np.int64)
KINDS = ("Sum", "Prod", "Max", "Min")


def sorted_ops(x, ids):
    return [getattr(raw, f"Segment{kind}")(data=x, segment_ids=ids) for kind in (*KINDS, "Mean")]


def unsorted_ops(x, ids, count=7, name="UnsortedSegment{}", kinds=KINDS):
    ops = [getattr(raw, name.format(kind)) for kind in kinds]
    return [op(data=x, segment_ids=ids, num_segments=count) for op in ops]


def v2_ops(x, ids):
    return unsorted_ops(x, ids, 4, "Segment{}V2")


def both(x, ids):
    return sorted_ops(x, ids) + unsorted_ops(x, ids)


def sparse_ops(x, rows, ids):
    given = {"data": x, "indices": rows, "segment_ids": ids}
    return [
        [
            getattr(raw, name)(**given),
            getattr(raw, f"{name}WithNumSegments")(**given, num_segments=6),
        ]
        for name in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN")
    ]


test_segments = cases_test([
    case("sorted", sorted_ops, X, SORTED),
    case("unsorted", unsorted_ops, X, UNSORTED, ints(6)),
    case("ids of other ranks", lambda x, i: [unsorted_ops(x, i, kinds=["Sum"]),
                                             unsorted_ops(x, i[0, 0], kinds=["Max"])],
         floats(3, 3, 2), UNSORTED.reshape(3, 3)),
    case("V2", v2_ops, X, SORTED, reference=tf.function(v2_ops, jit_compile=True, autograph=False)),
    case("infinities", lambda x, i: [[y[1], y[2:]] for y in both(x, i)], EXTREMES, SORTED),
    case("small beside huge", lambda x, i: tf.math.segment_sum(x, i)[1:], EXTREMES[:5],
         ints([0, 1, 1, 2, 2])),
    case("no rows", both, X[:0], SORTED[:0]),
    case("int64", both, LARGE, SORTED),
    case("int8", both, ints(X * 40, np.int8), SORTED),
    case("uint64", both, LARGE.astype(np.uint64), SORTED),
    case("float16", both, X.astype(np.float16), SORTED),
    case("sparse", sparse_ops, X, ints([8, 0, 0, 3, 2, 7, 1, 1, 5]), SORTED),
])  # fmt: skip

BINS = ints([[1, 1, 7], [0, 4, 1]])
WEIGHTS = floats(2, 3)


def bincounts(x, size, weights):
    dense = {"size": size, "weights": weights}
    flat = {"size": size, "weights": tf.reshape(weights, [-1])}
    return [
        raw.Bincount(arr=x, **dense),
        raw.DenseBincount(input=x, **dense),
        raw.DenseBincount(input=x, **dense, binary_output=True),
        raw.DenseBincount(input=tf.reshape(x, [-1]), **flat),
    ]


def histogram(x, bounds, count):
    return raw.HistogramFixedWidth(values=x, value_range=bounds, nbins=count, dtype=tf.int64)


test_histograms = cases_test([
    case("weighted", bincounts, BINS, ints(5), WEIGHTS),
    case("no weights", bincounts, BINS, ints(5), ints([], np.int64)),
    case("no bins", bincounts, BINS, ints(0), WEIGHTS),
    case("bincount", lambda x: tf.math.bincount(x, minlength=2), BINS),
    case("ragged", lambda s, x, w: raw.RaggedBincount(splits=s, values=x, size=5, weights=w),
         ints([0, 2, 2, 6], np.int64), BINS.ravel(), WEIGHTS.ravel()),
    case("edges of bins", histogram, np.linspace(-1.3, 0.7, 21), np.array([-1.3, 0.7]), ints(20)),
    case("outside", histogram, EXTREMES.reshape(3, 3), np.float32([1.5, 4]), ints(5)),
    case("integers", histogram, ints([2**31 - 1, 0, -(2**31), 5]), ints([-5, 10]), ints(3)),
])  # fmt: skip
