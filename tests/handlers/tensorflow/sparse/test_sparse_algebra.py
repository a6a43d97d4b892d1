"""Ops that merge, cut, reduce and count the entries of sparse tensors."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops


def longs(values):
    return ints(values, np.int64)


# A dense tensor of this width would not fit into memory.
WIDE = 2**40
SHAPE = longs([5, 3, WIDE])
SORTED = longs(
    [[0, 0, 1], [0, 0, WIDE - 1], [0, 2, 0], [3, 0, 2**31], [3, 0, 2**32], [3, 0, 2**33]]
)
SHUFFLED = SORTED[[4, 2, 0, 5, 1, 3]]
VALUES = np.float32([1.5, -2, 0.25, 100, -np.inf, 99])
WORDS = np.array(["b", "bc", "", "é", "b", "Z"], object)
RANK = [(1,), (), (0,), ()]  # The sparse tensor keeps its rank.


def merges(i, v, shape, j, w):
    given = {"a_indices": i, "a_values": v, "a_shape": shape}
    given |= {"b_indices": j, "b_values": w, "b_shape": shape}
    return [
        raw.SparseAdd(**given, thresh=tf.constant(2, v.dtype)),
        raw.SparseSparseMaximum(**given),
        raw.SparseSparseMinimum(**given),
    ]


def parts(i, v, shape):
    given = {"indices": i, "values": v, "shape": shape}
    return [
        raw.SparseConcat(
            indices=[i, i[:2], i], values=[v, v[:2], v], shapes=[shape] * 3, concat_dim=-2
        ),
        raw.SparseSlice(**given, start=[0, 0, 1], size=[9, 2, 2**33]),
        raw.SparseSlice(**given, start=[7, 0, 0], size=[1, 1, 1]),
        raw.SparseSplit(**given, split_dim=0, num_split=3),
    ]


def reductions(i, v, shape):
    given = {"input_indices": i, "input_values": v, "input_shape": shape}
    return [
        raw.SparseSoftmax(sp_indices=i, sp_values=v, sp_shape=shape),
        raw.SparseReduceMax(**given, reduction_axes=[-1]),
        raw.SparseReduceMaxSparse(**given, reduction_axes=[1, 2], keep_dims=True),
        raw.SparseReduceSumSparse(**given, reduction_axes=[0]),
    ]


def along(i, v, shape, axis):
    given = {"input_indices": i, "input_values": v, "input_shape": shape}
    return [
        raw.SparseSplit(indices=i, values=v, shape=shape, split_dim=axis, num_split=3),
        raw.SparseReduceMaxSparse(**given, reduction_axes=tf.cast(axis, tf.int32)),
        raw.SparseReduceSumSparse(**given, reduction_axes=[0, 1, 2]),
    ]


def counts(i, ids, shape, weights):
    given = {"indices": i, "values": ids, "dense_shape": shape}
    vector = {"indices": i[:, :1], "values": ids, "dense_shape": shape[:1]}
    splits = tf.stack([0, 0, tf.size(ids) // 2, tf.size(ids)])
    return [
        raw.SparseBincount(**given, size=tf.constant(4, ids.dtype), weights=weights),
        raw.SparseBincount(
            **vector, size=tf.constant(4, ids.dtype), weights=weights[:0], binary_output=True
        ),
        raw.SparseCountSparseOutput(**given, weights=weights, binary_output=False),
        raw.DenseCountSparseOutput(
            values=ids, weights=weights[:0], binary_output=False, minlength=9
        ),
        raw.DenseCountSparseOutput(
            values=tf.stack([ids, ids // 2]), weights=longs([]), binary_output=True
        ),
        raw.RaggedCountSparseOutput(
            splits=tf.cast(splits, tf.int64),
            values=ids,
            weights=weights,
            binary_output=False,
            maxlength=3,
        ),
    ]


def sets(i, v, shape, dense):
    second = {"set2_indices": i, "set2_values": v, "set2_shape": shape}
    first = {"set1_indices": i[1:], "set1_values": v[:-1], "set1_shape": shape}
    return [
        raw.SetSize(set_indices=i, set_values=v, set_shape=shape),
        raw.DenseToSparseSetOperation(set1=dense, **second, set_operation="b-a"),
        raw.SparseToSparseSetOperation(**first, **second, set_operation="intersection"),
    ]


def filled(rows, v, count):
    return raw.RaggedFillEmptyRows(value_rowids=rows, values=v, nrows=count, default_value=7.0)


def without_entries(i, v, shape):
    ids = tf.cast(v, tf.int64)
    return [
        merges(i, v, shape, i, v)[0],
        parts(i, v, shape)[::3],
        reductions(i, v, shape)[:2],
        counts(i[:, :2], ids, shape[:2], v)[:3:2],
        sets(i, ids, shape, tf.ones([5, 3, 1], tf.int64))[::2],
        filled(ids, v, shape[0]),
    ]


IDS = longs([2, 2**32 + 5, 2, 0, 2**31 + 7, 2])

test_entries = cases_test([
    case("merges", merges, SORTED[:5], VALUES[:5], SHAPE, SORTED[[0, 1, 4, 5]],
         np.float32([0.5, 1, np.inf, -1]), fixed=[*RANK[:3], (1,), ()]),
    case("merges of repeated points in more than 2^63", merges, SORTED[[0, 0, 0, 4, 5]][:, [2, 2]],
         ints([1, 2, 3, -4, 5]), longs([WIDE, WIDE]), SORTED[[0, 0, 4, 4]][:, [2, 2]],
         ints([10, -2, 30, -40])),
    case("parts", parts, SHUFFLED, WORDS, SHAPE),
    case("reductions", reductions, SHUFFLED, VALUES[[4, 2, 0, 5, 1, 3]], SHAPE, fixed=RANK[:3]),
    case("run-time axis", along, SHUFFLED, IDS, SHAPE, longs(-3), fixed=RANK),
    case("counts", counts, SHUFFLED[:, :2], IDS, SHAPE[:2], floats(6), fixed=RANK),
    case("sets", sets, SORTED, WORDS, SHAPE, np.resize(WORDS, (5, 3, 2)), fixed=RANK),
    case("ragged rows", filled, longs([3, 0, 3, 1]), floats(4), longs(6)),
    case("no entries", without_entries, SORTED[:0], VALUES[:0], SHAPE, fixed=RANK[:3]),
])  # fmt: skip
