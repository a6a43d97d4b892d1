import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops


def longs(values):
    return ints(values, np.int64)


POINTS = longs([[3, 0, 1], [0, 2, 0], [3, 0, 0], [1, 1, 1], [0, 0, 1]])
SHAPE = longs([5, 3, 2])
VALUES = floats(5)
WORDS = np.array(["a", "bc", "", "d", "e"], object)
RANK = [(1,), (), (0,), ()]  # The sparse tensor keeps its rank.


def rearrangements(i, v, shape):
    ordered = raw.SparseReorder(input_indices=i, input_values=v, input_shape=shape)
    default = tf.constant("?") if v.dtype == tf.string else tf.constant(7, v.dtype)
    return [
        ordered,
        raw.SparseToDense(sparse_indices=ordered[0], output_shape=shape, sparse_values=ordered[1],
                          default_value=default),
        raw.SparseFillEmptyRows(indices=i, values=v, dense_shape=shape, default_value=default),
        raw.SparseReshape(input_indices=i, input_shape=shape, new_shape=[2, -1]),
    ]  # fmt: skip


def to_dense(i, v):
    return raw.SparseToDense(
        sparse_indices=i, output_shape=[4], sparse_values=v, default_value=-1.0,
        validate_indices=False)  # fmt: skip


def sums(i, v, shape, all_axes=([-1], [0, 2, 0], [], [0, 1, 2])):
    given = {"input_indices": i, "input_values": v, "input_shape": shape}
    return [
        raw.SparseReduceSum(**given, reduction_axes=axes, keep_dims=n == 1)
        for n, axes in enumerate(all_axes)
    ]


def with_dense(i, v, shape, dense):
    given = {"sp_indices": i, "sp_values": v, "sp_shape": shape}
    return [
        raw.SparseTensorDenseAdd(a_indices=i, a_values=v, a_shape=shape, b=dense),
        raw.SparseDenseCwiseMul(**given, dense=dense[0, :, :1]),
        raw.SparseDenseCwiseAdd(**given, dense=dense[0, 0, 0]),
        raw.SparseDenseCwiseDiv(**given, dense=dense),
    ]


def products(i, v, shape, b):
    given = {"a_indices": i, "a_values": v, "a_shape": shape}
    return [
        raw.SparseTensorDenseMatMul(**given, b=b[:3]),
        raw.SparseTensorDenseMatMul(**given, b=b, adjoint_a=True, adjoint_b=True),
    ]


def embeddings(i, ids, shape):
    return tf.nn.safe_embedding_lookup_sparse(floats(6, 4), tf.SparseTensor(i, ids, shape))


test_sparse = cases_test([
    case("rearrange", rearrangements, POINTS, VALUES, SHAPE),
    case("strings", rearrangements, POINTS, WORDS, SHAPE, fixed=RANK[:3]),
    case("no elements", rearrangements, POINTS[:0], VALUES[:0], longs([3, 0, 2])),
    case("huge", lambda i, s, t: raw.SparseReshape(input_indices=i, input_shape=s, new_shape=t),
         longs([[2**30, 2**30 - 1]]), longs([2**30 + 1, 2**30 + 1]), longs([1, -1])),
    case("to dense", lambda i, v: [to_dense(i, v), to_dense(i[0], v[0]), to_dense(i, v[1])],
         ints([2, 0, 2, 3, 0]), VALUES),
    case("sums", sums, POINTS, VALUES, SHAPE, fixed=RANK[:3]),
    case("sums over run-time axes", lambda i, v, s, axes: sums(i, v, s, [axes, axes]), POINTS,
         VALUES, SHAPE, ints([-2])),
    case("with dense", with_dense, POINTS[[0, 1, 2, 0, 4]], VALUES, SHAPE, floats(5, 3, 2)),
    case("products", products, POINTS[:, :2], VALUES, SHAPE[:2], floats(5, 5)),
    case("SparseMatMul", lambda a, b: raw.SparseMatMul(
        a=tf.nn.relu(a), b=b, transpose_b=True, a_is_sparse=True), floats(3, 4), floats(2, 4)),
    case("embeddings", embeddings, longs([[0, 0], [0, 1], [2, 0], [3, 1]]), longs([5, 1, -1, 5]),
         longs([5, 2]), fixed=RANK[:3]),
])  # fmt: skip

PATHS = [[0, 0, 3, 0, 1, 1], [3, 3, 3, 3, 3, 3], [2, 3, 2, 2, 0, 1]]
SCORES = np.eye(4, dtype=np.float32)[np.transpose(PATHS)] * 9 + floats(6, 3, 4)


def decode(scores, lengths):
    given = {"inputs": scores, "sequence_length": lengths}
    return [
        raw.CTCGreedyDecoder(**given, merge_repeated=True),
        raw.CTCGreedyDecoder(**given, blank_index=0),
        tf.sparse.to_dense(tf.nn.ctc_greedy_decoder(scores, lengths, blank_index=-2)[0][0], -1),
    ]


test_ctc = cases_test([
    case("greedy", decode, SCORES, ints([6, 5, 4])),
    case("nothing decoded", decode, SCORES, ints([0, 0, 0])),
    case("ties", decode, np.zeros((2, 1, 3)), ints([2])),
])  # fmt: skip
