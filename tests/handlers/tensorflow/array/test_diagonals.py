import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, v1
from harness.op_cases import case, cases_test

raw = tf.raw_ops
ALIGNMENTS = ("LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT")


def main_diagonals(x):
    part = raw.MatrixDiagPart(input=x)
    square = raw.Diag(diagonal=part)
    replaced = raw.MatrixSetDiag(input=x, diagonal=part + part)
    return [part, raw.MatrixDiag(diagonal=x), replaced, square, raw.DiagPart(input=square)]


def band(x, k, version="V3", **align):
    """Reads the band, and writes it into matrices of each possible size."""
    read, make, replace = (
        getattr(raw, op + version) for op in ("MatrixDiagPart", "MatrixDiag", "MatrixSetDiag")
    )
    packed = read(input=x, k=k, padding_value=tf.cast(9, x.dtype), **align)
    rows, columns = tf.shape(x)[-2], tf.shape(x)[-1]
    made = [
        make(
            diagonal=packed, k=k, num_rows=m, num_cols=n, padding_value=tf.cast(7, x.dtype), **align
        )
        for m, n in ((rows, columns), (-1, -1), (rows, -1), (-1, columns))
    ]
    # TensorFlow's shape function rejects several diagonals for free sizes, unless it has no rank.
    zeros = v1.placeholder_with_default(tf.zeros_like(x), None)
    return [packed, *made, replace(input=zeros, diagonal=packed, k=k, **align)]


test_diagonals = cases_test([
    case("main", main_diagonals, floats(2, 3, 4)),
    case("not finite", main_diagonals, np.float32([[np.inf, np.nan], [1, -np.inf]])),
    case("int64", main_diagonals, 2**60 + ints([[1, 2], [3, 4], [5, 6]], np.int64)),
    case("no matrices", lambda x: band(x, [-1, 0]), floats(0, 3, 4)),
    case("one diagonal", lambda x: [band(x, k) for k in (2, -1, [1, 1])], floats(2, 3, 4)),
    case("alignments", lambda x: [band(x, [-2, 3], align=a) for a in ALIGNMENTS], floats(2, 3, 4)),
    case("off the middle", lambda x: [band(x, k) for k in ([1, 2], [-4, -2])], floats(5, 3)),
    case("version 2", lambda x: band(x, [-1, 2], version="V2"), floats(3, 4) > 0),
    case("run-time diagonal", band, floats(3, 4, dtype=np.float16), ints(-1)),
    case("run-time band", lambda x, rows, k: tf.linalg.set_diag(x, rows, k=k),
         floats(3, 4), floats(3, 3), ints([-1, 1]), fixed=[(0, 1), (), ()]),
    case("empty diagonal", lambda x: tf.linalg.diag(x, k=1, padding_value=9), floats(0)),
    case("identity", lambda x: x @ tf.eye(3, 2), floats(2, 3), needs=(7, 7), ops={"Where": 0}),
])  # fmt: skip
