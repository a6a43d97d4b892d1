import numpy as np
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, positives
from harness.op_cases import case, cases_test

raw = tf.raw_ops


def tridiagonal(diagonals, sides):
    above, main, below = (diagonals[..., i : i + 1, :] for i in range(3))
    return [
        raw.TridiagonalSolve(diagonals=diagonals, rhs=sides),
        raw.TridiagonalSolve(diagonals=diagonals + 3, rhs=sides, partial_pivoting=False),
        raw.TridiagonalMatMul(superdiag=above, maindiag=main, subdiag=below, rhs=sides),
    ]


def triangular(bands, sides):
    return [
        raw.BandedTriangularSolve(matrix=bands, rhs=sides, lower=lower, adjoint=adjoint)
        for lower in (False, True)
        for adjoint in (False, True)
    ]


# The first needs pivoting, and the second is singular.
DIAGONALS = np.float64([[[1, 2, 3, 9], [0, 0, 1, 2], [9, 4, 5, 6]], np.zeros((3, 4))])

test_banded_matrices = cases_test([
    case("tridiagonal", tridiagonal, DIAGONALS, floats(2, 4, 3, dtype=np.float64)),
    case("triangular", triangular, positives(2, 1, 3, 5), floats(3, 5, 2)),
])  # fmt: skip


def test_one_model_takes_every_length():
    def function(bands, sides):
        return tridiagonal(bands, sides) + triangular(bands[:, :1], sides)

    graph = Frozen(function, floats(1, 3, 2), floats(1, 2, 1), shapes=[[None] * 3] * 2)
    model = convert(graph.save(), *graph.flags)
    for length in (1, 2, 30):
        arrays = positives(2, 3, length) + np.float32([[0], [4], [0]]), floats(2, length, 2)
        assert_same(model(*arrays), graph.expected(*arrays))


def test_perturbing_is_refused():
    def function(diagonals):
        return raw.TridiagonalSolve(diagonals=diagonals, rhs=floats(4, 1), perturb_singular=True)

    graph = Frozen(function, floats(3, 4))
    assert "perturb_singular=False" in refusal(4, graph.save(), *graph.flags)
