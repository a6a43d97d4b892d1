import numpy as np
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, ints, save
from harness.op_cases import case, cases_test

raw = tf.raw_ops
VALUES = np.float32([[-np.inf, -1, 0, 0.5, 1], [2, 7, 49, np.inf, np.nan]])
TIES = np.float32([[1, 3, 3, 0, 0], [2, 2, 2, 2, 2]])
BIG = 2**60


def buckets(x):
    choices = ([], [-0.5, 0, 1, 1, 2, 16777220], list(range(50)))
    return [raw.Bucketize(input=x, boundaries=boundaries) for boundaries in choices]


def bounds(sequence, values):
    return [
        raw.LowerBound(sorted_inputs=sequence, values=values),
        raw.UpperBound(sorted_inputs=sequence, values=values, out_type=tf.int64),
    ]


def in_top(scores, targets, k):
    older = [raw.InTopK(predictions=scores, targets=targets, k=k) for k in (0, 1, 3)]
    return [*older, raw.InTopKV2(predictions=scores, targets=targets, k=k)]


def nth(x, n):
    return [raw.NthElement(input=x, n=n), raw.NthElement(input=x, n=1, reverse=True)]


def smallest_of_columns(x):
    values, rows = tf.math.top_k(-tf.transpose(x), 1)
    return [-tf.transpose(values), tf.transpose(rows)]


def unravel(indices, sizes):
    return [raw.UnravelIndex(indices=i, dims=sizes) for i in (indices, indices[1])]


def permuted(source, target):
    return lambda *xs: [
        raw.DataFormatVecPermute(x=x, src_format=source, dst_format=target) for x in xs
    ]


def reversals(x, flags, axes):
    constant = raw.Reverse(tensor=x, dims=[False, True, False])
    return [constant, raw.Reverse(tensor=x, dims=flags), tf.reverse(x, axes)]


test_searches = cases_test([
    case("bucketize", buckets, VALUES, needs=(9, 9)),
    case("bucketize integers", buckets, ints([-1, 0, 1, 16777219, BIG], np.int64)),
    case("bucketize float64", buckets, np.float64(1 - 1e-12)),
    case("bucketize nothing", buckets, floats(0, 2)),
    case("bounds", bounds, np.float32([[-1, 0, 0, 1], [2, 2, 49, np.inf]]), VALUES),
    case("bounds of int64", bounds,
         BIG + ints([[0, 1, 1]], np.int64), BIG + ints([[1, 2]], np.int64)),
    case("bounds in nothing", bounds, floats(2, 0), VALUES),
    case("in top k", in_top, np.concatenate([TIES, TIES, TIES, VALUES]),
         ints([0, 4, 2, -1, 4, 5, 4, 2]), ints(4)),
    case("nth element", nth, floats(2, 3, 5), ints(3)),
    case("nth element of uint64", nth, ints([2**63 + 1, 5, 2**63, 7], np.uint64), ints(2)),
    case("no rows", lambda x: [*tf.math.top_k(x, 2), *nth(x, 0)], floats(2, 0, 3)),
    case("approximate top k", lambda x: raw.ApproxTopK(input=x, k=2), TIES, fixed=(1,)),
    case("approximate bottom k",
         lambda x: raw.ApproxTopK(input=x, k=1, reduction_dimension=0, is_max_k=False), TIES,
         fixed=(0,), reference=smallest_of_columns),
    case("argmax by an input", tf.argmax, floats(2, 3, 4), ints(-2)),
])  # fmt: skip

test_index_maps = cases_test([
    case("invert permutation", lambda x: raw.InvertPermutation(x=x), ints([2, 0, 3, 1])),
    case("transpose back", lambda x: tf.transpose(x, tf.math.invert_permutation([1, 2, 0])),
         floats(2, 3, 4), needs=(7, 7)),
    case("unravel", unravel, ints([0, 23, 7, 18]), ints([2, 3, 4])),
    case("unravel int64", unravel, ints([1, BIG - 1], np.int64), ints([2**30, 2**30], np.int64)),
    case("map axes", lambda x: [raw.DataFormatDimMap(x=x), raw.DataFormatDimMap(
         x=x, src_format="NDHWC", dst_format="WCNHD")], ints([[-4, -1, 0], [1, 2, 3]])),
    case("permute", permuted("NHWC", "NCWH"), ints([5, 6, 7, 8]), ints([[1, 2], [3, 4]])),
    case("permute volumes", permuted("NDHWC", "WNCDH"), ints([5, 6, 7, 8, 9]), ints([1, 2, 3])),
    case("reverse", reversals, floats(2, 3, 4), np.array([True, False, True]), ints([-1, 1])),
    case("reverse nothing", reversals, floats(2, 0, 4), np.array([False, True, True]), ints([])),
    case("slice nothing backwards", lambda x, i: [x[:, 0::-1], x[:, i::-1]], floats(2, 0), ints(1)),
    case("roll by inputs", tf.roll, floats(3, 4), ints([1, -6, 3]), ints([0, -1, 1])),
])  # fmt: skip


def test_top_k_with_k_as_an_attribute():
    """TensorFlow only runs this op in graphs of its first versions."""
    graph = Frozen(lambda x: tf.math.top_k(x, 3), TIES)
    graph_def = graph.graph.as_graph_def()
    (node,) = (node for node in graph_def.node if node.op == "TopKV2")
    node.op = "TopK"
    del node.input[1], node.attr["Tk"], node.attr["index_type"]
    node.attr["k"].i = 3
    assert_same(convert(save(graph_def), *graph.flags)(TIES), graph.expected())


def test_candidates_of_approximate_top_k_are_refused():
    graph = Frozen(lambda x: raw.ApproxTopK(input=x, k=2, aggregate_to_topk=False), TIES)
    assert "aggregate_to_topk" in refusal(4, graph.save(), *graph.flags)
