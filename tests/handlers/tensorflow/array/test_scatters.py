import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
X = floats(4, 5, 3)
POINTS = ints([[[3, 1], [0, 4], [3, 1]], [[2, 2], [3, 1], [0, 4]]])
UPDATES = floats(2, 3, 3)
STRAYS = ints([[3, 1], [-1, 0], [0, 5], [3, 1], [4, 0], [1, 4]], np.int64)
WORDS = np.array(["a", "bc", "", "d"], object)
WIDTH = [(), (-1,), ()]  # The indices keep their last size.
IGNORE = {"bad_indices_policy": "IGNORE"}


def scatters(x, i, u, **options):
    return [
        raw.TensorScatterUpdate(tensor=x, indices=i, updates=u, **options),
        raw.TensorScatterAdd(tensor=x, indices=i, updates=u, **options),
        raw.TensorScatterSub(tensor=x, indices=i, updates=u, **options),
        raw.ScatterNd(indices=i, updates=u, shape=tf.shape(x, i.dtype), **options),
        raw.TensorScatterMax(tensor=x, indices=i, updates=u, **options),
        raw.TensorScatterMin(tensor=x, indices=i, updates=u, **options),
    ]


def inplace(x, i, v):
    # Each gets an input of its own, as TensorFlow writes into it.
    ops = (raw.InplaceUpdate, raw.InplaceAdd, raw.InplaceSub)
    return [op(x=x + float(n), i=i, v=v) for n, op in enumerate(ops, 1)]


test_scatters = cases_test([
    case("repeated points", scatters, X, POINTS, UPDATES),
    case("constant and distinct", lambda x, u: scatters(x, tf.constant([[2], [0]]), u), X,
         floats(2, 5, 3), ops={"ScatterND": 6, "ScatterElements": 0, "Loop": 0, "TopK": 0}),
    case("no points", scatters, X, POINTS[0, :0], UPDATES[0, :0], fixed=WIDTH),
    case("bad indices ignored", lambda *a: scatters(*a, **IGNORE), X, STRAYS, floats(6, 3)),
    case("int64", scatters, ints([2**60 + 1, 2**31, -5], np.int64), ints([[1], [0], [1]]),
         ints([1, 3, 2**32 + 7], np.int64)),
    case("uint8", scatters, ints([250, 3], np.uint8), ints([[0], [1], [0]]),
         ints([4, 9, 200], np.uint8)),
    case("float16", scatters, X.astype(np.float16), POINTS, UPDATES.astype(np.float16)),
    case("bool", lambda i, u: tf.scatter_nd(i, u, [4]), ints([[1], [1], [2], [1]]),
         np.array([True, True, False, False])),
    case("strings", lambda x, i: tf.tensor_scatter_nd_update(x, i, x[1:]), WORDS,
         ints([[3], [0], [3]])),
    case("strings are joined", lambda u, i: tf.scatter_nd(i, u, [3]), WORDS,
         ints([[2], [2], [0], [2]]), needs=(20, 20)),
    case("inplace", inplace, X, ints([-1, 6, 3, 0]), floats(4, 5, 3, seed=1)),
])  # fmt: skip

test_gathers = cases_test([
    case("bad indices ignored", lambda x, i: raw.GatherNd(params=x, indices=i, **IGNORE), X,
         STRAYS, fixed=WIDTH[:2]),
    case("bad indices of strings", lambda x, i: raw.GatherNd(params=x, indices=i, **IGNORE),
         WORDS, STRAYS[:, :1], fixed=WIDTH[:2]),
    case("no columns", tf.gather_nd, X, POINTS[..., :0], fixed=WIDTH[:2]),
])  # fmt: skip


@pytest.mark.parametrize("opset", [13, 16, 18])
def test_many_writes_to_few_points(opset):
    indices = np.random.default_rng(0).integers(0, 3, (5000, 1), np.int32)
    graph = Frozen(scatters, ints(np.zeros((4, 8))), indices, ints(floats(5000, 8) * 1000))
    model = convert(graph.save(), *graph.flags, "--opset", opset)
    assert_same(model(*graph.arrays), graph.expected())
    assert (model.ops["Loop"] == 0) == (opset == 18)


def test_updates_that_do_not_fit_are_refused():
    graph = Frozen(tf.tensor_scatter_nd_add, X, POINTS, UPDATES, shapes=[None] * 3)
    inputs = "x0:0[4,5,3],x1:0[6,2],x2:0[5,3]"
    assert "don't place" in refusal(3, graph.save(), "--inputs", inputs, "--outputs", "y0:0")
