"""The signs of singular vectors and eigenvectors are free, so the cases compare what they span."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats
from harness.op_cases import case, cases_test, retired
from tensorflow.compiler.tf2xla.ops import gen_xla_ops as xla

raw = tf.raw_ops


def doubles(*shape, **options):
    return floats(*shape, dtype=np.float64, **options)


def gram(vectors):
    return tf.matmul(vectors, vectors, transpose_a=True)


def singular_invariants(s, u, v):
    count = tf.shape(s)[-1]
    product = tf.matmul(u[..., :count] * s[..., None, :], v[..., :count], transpose_b=True)
    return [s, product, gram(u), gram(v)]


def thin(x):
    return singular_invariants(*raw.Svd(input=x))


def full(x):
    return singular_invariants(*raw.Svd(input=x, full_matrices=True))


def eigen_invariants(e, v):
    return [e, tf.matmul(v * e[..., None, :], v, transpose_b=True), gram(v)]


def eigen(x):
    return eigen_invariants(*raw.SelfAdjointEigV2(input=x))


def qr(x):
    return [*raw.Qr(input=x), *raw.Qr(input=x, full_matrices=True)]


def uses_of_singular_values(x):
    return [tf.linalg.pinv(x), tf.linalg.matrix_rank(x), tf.norm(x, 2, axis=(-2, -1))]


def least_squares(x, y, fast):
    return raw.MatrixSolveLs(matrix=x, rhs=y, l2_regularizer=0.5, fast=fast)


def of_xla(x):
    e, v = xla.xla_self_adjoint_eig(x, lower=False, max_iter=100, epsilon=1e-7)
    return [*eigen_invariants(e, v), xla.xla_svd(x, 100, 1e-7, "")[0]]


def first_eigen(op, x):
    both = retired(op, 10, input=x)
    return eigen_invariants(both[..., 0, :], both[..., 1:, :])


def retired_decompositions(x):
    return [
        *first_eigen(raw.SelfAdjointEig, x),
        first_eigen(raw.BatchSelfAdjointEig, x)[0],
        raw.BatchSelfAdjointEigV2(input=x, compute_v=False)[0],
        raw.BatchSvd(input=x, compute_uv=False)[0],
        raw.BatchMatrixSolveLs(matrix=x, rhs=x * x, l2_regularizer=0.0),
    ]


def retired_eliminations(x):
    one = np.int64(1)
    return [
        retired(raw.BatchCholesky, 10, input=x),
        raw.BatchMatrixDeterminant(input=x),
        raw.BatchMatrixInverse(input=x),
        raw.BatchMatrixSolve(matrix=x, rhs=x * x),
        raw.BatchMatrixTriangularSolve(matrix=x, rhs=x * x),
        raw.BatchMatrixBandPart(input=x, num_lower=one, num_upper=one - 1),
        raw.BatchMatrixDiag(diagonal=x),
        raw.BatchMatrixDiagPart(input=x),
        raw.BatchMatrixSetDiag(input=x, diagonal=np.float32([7, 8])),
    ]


# Of full rank, of rank 1, zero, with equal values, and with a zero column.
SQUARES = np.stack([
    doubles(5, 5), np.outer(doubles(5), doubles(5, seed=1)), np.zeros((5, 5)), -np.eye(5),
    doubles(5, 5) * [1, 0, 1, 1, 1],
])  # fmt: skip
LOW_RANK = np.float32([[[1, 2, 3], [2, 4, 6], [0, 0, 0], [-1, -2, -3]], floats(4, 3)])
POSITIVE = np.float32([[4, 1], [1, 3]])
# A rotation, a matrix that is not normal, and two without a real root.
ROOTS = np.float64([[[0, -1], [1, 0]], [[1e-4, 5], [0, 9]], [[-2, 0], [0, 3]], [[0, 0], [0, 0]]])

test_decompositions = cases_test([
    case("square", lambda x: thin(x) + eigen(x), SQUARES),
    case("tall", lambda x: full(x) + qr(x), floats(2, 1, 7, 4)),
    case("wide", lambda x, y: least_squares(x, y, fast=True), floats(3, 6), floats(3, 2)),
    case("lu", lambda x: [*raw.Lu(input=x), raw.Lu(input=x, output_idx_type=tf.int64)[1]],
         floats(2, 5, 5)),
    case("roots and exponentials", lambda x: [tf.linalg.sqrtm(x), tf.linalg.expm(x)], ROOTS,
         fixed=(1, 2)),
    case("xla", of_xla, floats(3, 3), fixed=(0, 1)),
    case("retired decompositions", retired_decompositions, POSITIVE, fixed=(0, 1)),
    case("retired eliminations", retired_eliminations, POSITIVE),
])  # fmt: skip


def model_for_any_size(function, dtype):
    graph = Frozen(function, np.ones((1, 2, 2), dtype), shapes=[[None] * 3])
    return graph, convert(graph.save(), *graph.flags)


def test_one_model_takes_every_shape():
    graph, model = model_for_any_size(lambda x: thin(x) + full(x) + qr(x), np.float64)
    assert "may have other signs" in model.messages
    for shape in [(1, 1, 1), (2, 1, 4), (2, 4, 1), (1, 2, 2), (1, 40, 33), (2, 3, 0), (0, 2, 3)]:
        x = doubles(*shape)
        assert_same(model(x), graph.expected(x))


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 1e30), (np.float64, 1e250)])
def test_scales_and_nan_stay_in_their_own_matrix(dtype, scale):
    graph, model = model_for_any_size(lambda x: thin(x) + eigen(x), dtype)
    x = floats(6, 6, dtype=dtype)
    with_nan = np.where(np.eye(6) == 1, dtype(np.nan), x)
    graded = x * np.geomspace(1, 1e-20, 6, dtype=dtype)
    batch = np.stack([x * dtype(scale), x / dtype(scale), graded, with_nan])
    results = model(batch)
    for i in range(3):
        assert_same([y[i : i + 1] for y in results], graph.expected(batch[i : i + 1]))
    assert all(np.isnan(y[3]).all() for y in results)


def test_matrices_of_low_rank():
    def function(x):
        return [*uses_of_singular_values(x), least_squares(x, x[..., :1] + 1, fast=False)]

    graph, model = model_for_any_size(function, np.float32)
    for x in (LOW_RANK, LOW_RANK.swapaxes(1, 2)):
        for results in model.in_each_runtime(x):
            assert_same(results, graph.expected(x))


def test_values_alone_need_no_warning():
    graph = Frozen(lambda x: [tf.linalg.svd(x, compute_uv=False), tf.linalg.eigvalsh(x)], SQUARES)
    model = convert(graph.save(), *graph.flags)
    assert "signs" not in model.messages
    assert_same(model(SQUARES), graph.expected())


def test_a_singular_matrix_has_a_root():
    x = np.float32([[[1, 1], [1, 1]], [[4, 0], [0, 0]]])
    graph = Frozen(tf.linalg.sqrtm, x)
    assert_same(convert(graph.save(), *graph.flags)(x), graph.expected())


def test_complex_matrices_have_values_but_no_vectors():
    x = (floats(2, 3, 3) + 1j * floats(2, 3, 3, seed=1)).astype(np.complex64)
    graph = Frozen(lambda x: [tf.linalg.svd(x[:, :2])[0], tf.linalg.eigvalsh(x)], x)
    assert_same(convert(graph.save(), *graph.flags)(x), graph.expected())
    graph = Frozen(lambda x: tf.linalg.svd(x)[1], x)
    assert "only the values are computed" in refusal(4, graph.save(), *graph.flags)


@pytest.mark.parametrize("shape", [(0, 2, 2), (2, 0, 0), (3, 0)])
def test_static_sizes_of_zero(shape):
    graph = Frozen(lambda x: [*raw.Svd(input=x, full_matrices=True), *qr(x)], floats(*shape))
    assert_same(convert(graph.save(), *graph.flags)(*graph.arrays), graph.expected())
