"""Decompositions and special functions of keras.ops. No output depends on a vector's sign."""

import numpy as np
from harness.graphs import floats, positives
from harness.keras_cases import keras_test
from harness.keras_functions import ops_case

LOW_RANK = np.float32([[[1, 2, 3], [2, 4, 6], [0, 0, 0], [-1, -2, -3]], floats(4, 3)])


def vectors(ops, x):
    u, s, vh = ops.svd(x, full_matrices=False)
    e, v = ops.eigh(x[:, :3])
    return [
        ops.matmul(u * s[:, None], vh),
        ops.abs(ops.svd(x)[0]),
        ops.matmul(v * e[:, None], ops.swapaxes(v, 1, 2)),
        *ops.qr(x),
        *ops.qr(x, "complete"),
    ]


def values(ops, x):
    return [
        ops.svd(x, compute_uv=False),
        ops.linalg.matrix_rank(x),
        ops.linalg.matrix_rank(x, tol=1.5),
        ops.linalg.pinv(x),
        ops.linalg.pinv(x, rcond=0.5),
        ops.norm(x, 2, (1, 2), keepdims=True),
        ops.norm(x, "nuc", (-2, -1), keepdims=True),
        ops.norm(x, -2, (2, 0)),
    ]


test_decompositions = keras_test(
    ops_case("vectors", vectors, floats(2, 4, 3), needs=11),
    ops_case("values", values, LOW_RANK, needs=11),
    ops_case(
        "one_matrix",
        lambda ops, x, y: [*ops.lu_factor(x), ops.lstsq(x[:, :3], y), ops.lstsq(x, y[:, 0], 0.4)],
        floats(4, 4),
        floats(4, 2),
        free=(),
        needs=11,
    ),
    ops_case(
        "special",
        lambda ops, x, y: [ops.i0(y), ops.gammainc(x, x * x), (ops.nextafter(x, y) - x) * 1e7],
        positives(2, 3),
        floats(2, 3),
        needs=11,
    ),
)
