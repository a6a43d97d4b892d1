import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

X = floats(3, 4, 5)
TIES = np.float32([[1, 3, 3, 0, 0], [2, 2, 2, 2, 2]])
REDUCTIONS = (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max, tf.reduce_min)


def each(*args, reductions=REDUCTIONS, **options):
    return lambda x: [reduce(x, *args, **options) for reduce in reductions]


test_reductions = cases_test([
    case("one axis", each(-2), X, needs=(7, 7)),
    case("two axes kept", each([2, 0], keepdims=True), X, needs=(7, 7)),
    case("all axes", each(), X),
    case("no axes", each(ints([])), X),
    case("no values", each(1), floats(2, 0)),
    case("int32", each(1), ints([[7, -9, 1], [-4, -4, 1]])),
    case("float16", each(1), X.astype(np.float16)),
    case("run-time axes", lambda x, axes: each(axes)(x), X, ints([-1, 0])),
    case("all and any", each(1, reductions=(tf.reduce_all, tf.reduce_any)), X > -1),
    case("all and any of none", each(1, reductions=(tf.reduce_all, tf.reduce_any)), X[:, :0] > 0),
    case("moments", lambda x: tf.nn.moments(x, [0, 1]), X),
    case("argmax ties", lambda x: [tf.argmax(x, -1), tf.argmin(x, 1, tf.int32)], TIES),
    case("argmax bool", lambda x: tf.argmax(x, 1), TIES > 1),
    case("cumsum", lambda x: [tf.cumsum(x, 1), tf.cumsum(x, -1, True, True)], X),
    case("top_k", lambda x: tf.math.top_k(x, 3), TIES),
    case("top_k of none", lambda x: tf.math.top_k(x, 0), X),
    case("top_k by an input", tf.math.top_k, X, ints(2)),
])  # fmt: skip

test_matrix_products = cases_test([
    case("matmul", tf.matmul, floats(3, 4), floats(4, 2), needs=(7, 7)),
    case("transposed", lambda a, b: tf.matmul(a, b, True, True), floats(4, 3), floats(2, 4)),
    case("dense", lambda x: tf.nn.bias_add(x @ floats(4, 2), floats(2)) * floats(2, seed=1),
         floats(3, 4), ops={"Gemm": 1, "Add": 0, "Mul": 0}),
    case("batched", lambda a, b: tf.matmul(a, b, adjoint_b=True), floats(2, 1, 3, 5), X),
    case("int32", tf.matmul, ints([[1, -2], [3, 4]]), ints([[5], [6]])),
    case("einsum", lambda a, b: tf.einsum("aBc,...cd->...Bad", a, b), X, floats(2, 5, 3)),
    case("tensordot", lambda x: tf.tensordot(x, floats(5, 2), 1), X),
])  # fmt: skip
