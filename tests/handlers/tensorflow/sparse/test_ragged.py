import numpy as np
import tensorflow as tf
from harness.converter import refusal
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
OUTER = ints([0, 2, 2, 5], np.int64)
INNER = ints([0, 0, 3, 4, 4, 6], np.int64)
VALUES = floats(6, 2)
WORDS = np.array(["a", "bc", "", "d", "e", "f"], object)


def gather(splits, values, indices):
    return raw.RaggedGather(
        params_nested_splits=splits, params_dense_values=values, indices=indices,
        OUTPUT_RAGGED_RANK=len(splits) + indices.shape.rank - 1)  # fmt: skip


def to_tensor(partitions, values, default, shape=-1, kinds=None):
    return raw.RaggedTensorToTensor(
        shape=shape, values=values, default_value=default, row_partition_tensors=partitions,
        row_partition_types=kinds or ["ROW_SPLITS"] * len(partitions))  # fmt: skip


def conversions(values, *splits):
    default = tf.constant("?") if values.dtype == tf.string else tf.constant(7, values.dtype)
    return [
        raw.RaggedTensorToSparse(rt_nested_splits=splits, rt_dense_values=values),
        to_tensor(splits, values, default),
        gather(splits, values, tf.constant([2, 1, 0, 2])),
    ]


def ranges(starts, limits, deltas):
    return [
        raw.RaggedRange(starts=starts, limits=limits, deltas=deltas),
        raw.RaggedRange(starts=starts[0], limits=limits, deltas=deltas[0], Tsplits=tf.int32),
        raw.RaggedRange(starts=starts[0], limits=limits[0], deltas=deltas[0]),
    ]


def pack(values, splits, batched=True):
    return raw.RaggedTensorToVariant(
        rt_nested_splits=[splits], rt_dense_values=values, batched_input=batched
    )


def unpack(packed, packed_rank, rank=1):
    return raw.RaggedTensorFromVariant(
        encoded_ragged=packed, input_ragged_rank=packed_rank, output_ragged_rank=rank,
        Tvalues=tf.float32)  # fmt: skip


def over_rows(values, splits):
    rows = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
    spec = tf.RaggedTensorSpec([None, *values.shape[1:]], tf.float32, 0)
    longer = tf.map_fn(lambda row: tf.concat([row, row[:1] * 2], 0), rows, fn_output_signature=spec)
    sums = tf.map_fn(lambda row: tf.reduce_sum(row, 0), rows, fn_output_signature=tf.float32)
    return longer.values, longer.row_splits, sums


test_ragged = cases_test([
    case("map_fn", over_rows, VALUES, INNER),
    case("two ragged axes", conversions, VALUES, OUTER, INNER),
    case("strings", conversions, WORDS, ints(INNER)),
    case("only empty rows", conversions, VALUES[:0], OUTER * 0),
    case("gather by any rank", lambda v, a, b, i: [gather([a, b], v, j) for j in (i, i[0, 0, 0])],
         VALUES, OUTER, INNER, ints([[[2, 0, 1]], [[1, 1, 2]]])),
    case("cut and padded", lambda v, a, b, shape: [
        to_tensor([a, b], v, [8.0, 9.0], s) for s in (shape, [4, -1, 2, 2], [-1, 0, 5, -1])],
         VALUES, OUTER, INNER, ints([2, 4, -1, -1])),
    case("row ids", lambda v, n, ids, b: to_tensor(
        [n, ids, b], v, 0.0, [-1, 2, -1, -1], ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "ROW_SPLITS"]),
         VALUES, ints(5, np.int64), ints([0, 0, 3, 3, 3], np.int64), INNER),
    case("integer ranges", ranges, ints([2, 5, 8, 3, 0]), ints([9, 5, -1, 2, 1]),
         ints([3, 1, -4, 2, -2])),
    case("float ranges", ranges, *np.float32([[0.5, 2, 1], [1.6, -1, 0], [0.25, -0.7, 1]])),
    case("variants", lambda v, s: [unpack(pack(-v, s), 0), unpack(pack(v, s, False), -1)], VALUES,
         INNER, needs=(7, 7)),
])  # fmt: skip


def test_other_uses_of_variants_are_refused_by_name():
    graph = Frozen(lambda v, s: unpack(pack(v, s)[1:], 0), VALUES, INNER)
    message = refusal(4, graph.save(), *graph.flags)
    assert "StridedSlice: it can't take a list" in message
