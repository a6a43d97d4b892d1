import numpy as np
import tensorflow as tf
from harness.graphs import floats
from harness.op_cases import case, cases_test

raw = tf.raw_ops
# A first pivot of 0, one that is tiny, and a cycle of all rows.
NEEDS_PIVOTING = np.float32([
    [[0, 2, 1], [3, 0, 1], [1, 1, 0]],
    [[1e-9, 1, 2], [1, 1, 0], [-2, 1, 1]],
    [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
])  # fmt: skip
DEGENERATE = np.float64([[[1, 2], [2, 4]], [[0, 0], [0, 1]], [[np.nan, 1], [1, 1]]])


def determinants(x):
    return [raw.MatrixDeterminant(input=x), *raw.LogMatrixDeterminant(input=x)]


def eliminations(x, y):
    solutions = [raw.MatrixSolve(matrix=x, rhs=y, adjoint=adjoint) for adjoint in (False, True)]
    return [*solutions, raw.MatrixInverse(input=x), *determinants(x)]


def substitutions(x, y):
    return [
        raw.MatrixTriangularSolve(matrix=x, rhs=y, lower=lower, adjoint=adjoint)
        for lower in (False, True)
        for adjoint in (False, True)
    ]


def cholesky(x):
    return raw.Cholesky(input=x)


def everything(x, y):
    return [*eliminations(x, y), tf.linalg.triangular_solve(x, y), cholesky(x)]


def complex_solutions(x, y):
    inverse = raw.MatrixInverse(input=x, adjoint=True)
    return [inverse, raw.MatrixSolve(matrix=x, rhs=y), *substitutions(x, y[0])]


def complexes(*shape):
    return (floats(*shape) + 1j * floats(*shape, seed=1)).astype(np.complex64)


def positive_definite(*shape, draw=floats):
    root = draw(*shape)
    return root @ root.conj().swapaxes(-1, -2) + np.eye(shape[-1], dtype=root.dtype)


def with_nan_above(x):
    return np.where(np.tri(x.shape[-1], dtype=bool), x, np.nan)


test_linear_algebra = cases_test([
    case("pivoting", eliminations, NEEDS_PIVOTING, floats(3, 3, 2)),
    case("small needs no loop", tf.linalg.inv, NEEDS_PIVOTING, fixed=(1,), ops={"Loop": 0}),
    case("large", eliminations, floats(12, 12, dtype=np.float64), floats(12, 1, dtype=np.float64)),
    case("float16", lambda x: tf.linalg.inv(x, adjoint=True), NEEDS_PIVOTING.astype(np.float16)),
    case("singular", determinants, DEGENERATE),
    case("broadcast triangles", substitutions, positive_definite(2, 1, 3, 3), floats(4, 3, 2)),
    case("one triangle is read", lambda x, y: [tf.linalg.triangular_solve(x, y), cholesky(x)],
         with_nan_above(positive_definite(2, 10, 10)), floats(10, 2)),
    case("not positive definite", lambda x: tf.linalg.band_part(cholesky(x), -1, 0),
         np.float32([[[1, 2], [2, 1]], [[4, 2], [2, 5]], [[1, 1], [1, 1]]])),
    case("complex", complex_solutions, complexes(2, 3, 3), complexes(2, 3, 2)),
    case("complex factor", cholesky, with_nan_above(positive_definite(2, 3, 3, draw=complexes))),
    case("1 by 1", everything, np.float32([[4]]), floats(1, 2)),
    case("0 by 0", everything, floats(2, 0, 0), floats(2, 0, 1)),
    case("no matrices", everything, floats(0, 2, 2), floats(0, 2, 1)),
])  # fmt: skip
