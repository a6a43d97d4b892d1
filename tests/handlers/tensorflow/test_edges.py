"""Empty tensors, scalars, special values and run-time arguments, for the common ops."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives, v1
from harness.op_cases import case, cases_test, retired

raw = tf.raw_ops
nn = tf.nn
X = floats(4, 2, 6)
SPECIAL = np.float32([-np.inf, -1e30, -30, -0.5, 0, 0.5, 100, 1e30, np.inf, np.nan])
ACTIVATIONS = (nn.relu, nn.relu6, nn.elu, nn.selu, nn.softplus, nn.softsign, nn.leaky_relu)
MASKED = np.float32([[0, -np.inf, 1], [-np.inf] * 3, [np.inf, 0, 0], [np.nan, 0, 0], [1e30, 0, -9]])
EMPTY = [floats(0, 2, 6), floats(4, 0, 6), floats(4, 2, 0)]


def one_by_one(x, functions):
    """Each element is a result, so that a large one does not widen the others' tolerance."""
    return [tf.unstack(function(x), len(SPECIAL)) for function in functions]


def moved(x):
    return [
        tf.concat([x, x], 1), tf.stack([x, x], -1), tf.split(x, 2, 2), tf.split(x, [0, -1], 1),
        tf.transpose(x), tf.tile(x, [2, 0, 1]), tf.tile(x, [1, 2, 3]), x[..., None],
        tf.broadcast_to(x, tf.concat([[2], tf.shape(x)], 0)), raw.ZerosLike(x=x), raw.Size(input=x),
        tf.pad(x, [[1, 0], [0, 2], [1, 1]], constant_values=3.0), tf.where(x),
        tf.where(x > 0, x, 1.0), tf.linalg.band_part(x, 0, -1), nn.softmax(x), nn.log_softmax(x),
    ]  # fmt: skip


def multiplied(x):
    return [
        tf.matmul(x, x, adjoint_a=True),
        tf.matmul(x, x, adjoint_b=True),
        tf.matmul(tf.reduce_sum(x, 0), tf.reduce_sum(x, 0), True) + 1,
    ]


def einsum(equation, *inputs):
    return raw.Einsum(inputs=inputs, equation=equation)


def contracted(x):
    return [
        einsum("...j->...", x), einsum("abc->ca", x), einsum("abc,->b", x, tf.reduce_sum(x)),
        einsum("...ij,...kj->...ik", x[:, None], x), einsum("abc,dbe->ea", x, x),
        einsum("a...,a...->", x[..., 0, 0], x[..., 0, 0]),
        einsum("abc,cde->adbe", x, floats(6, 2, 3)),
    ]  # fmt: skip


def of_a_scalar(x):
    none = tf.zeros([0], tf.int32)
    return [
        tf.stack([x, x]), tf.transpose(x, none), tf.tile(x, none), tf.broadcast_to(x, none),
        tf.fill(none, x), tf.pad(x, tf.zeros([0, 2], tf.int32)), tf.reshape(x, [-1]), tf.squeeze(x),
        raw.Shape(input=x), raw.Select(condition=x > 0, x=X, y=-X),
    ]  # fmt: skip


def along(x, axis):
    return [
        tf.concat([x, -x], axis),
        raw.ExpandDims(input=x, axis=axis),
        raw.Split(axis=axis, value=x, num_split=2),
        raw.SplitV(value=x, size_splits=[1, -1], axis=axis, num_split=2),
    ]


def batch_norm(op, x, **options):
    statistics = {"mean": floats(6), "variance": positives(6), "is_training": False} | options
    return op(x=x, scale=floats(6, seed=1), offset=floats(6, seed=2), **statistics).y


test_edges = cases_test([
    case("activations", lambda x: one_by_one(x, ACTIVATIONS), SPECIAL),
    # Beside +infinity or NaN, oneDNN's softmax has zeros where TensorFlow's own has NaN.
    case("softmax", lambda x: [nn.softmax(x[:2]), nn.softmax(x[4:]), nn.log_softmax(x[:4])],
         MASKED),
    *[case(f"moving {x.shape}", moved, x) for x in EMPTY],
    *[case(f"multiplying {x.shape}", multiplied, x) for x in EMPTY],
    case("einsum that broadcasts", lambda a, b: einsum("...i,...i->...i", a, b),
         floats(1, 3), floats(4, 3)),
    *[case(f"einsum {x.shape}", lambda x: [einsum(f"abc,adc->{y}", x, x) for y in ("abd", "bd")], x,
           fixed=(0, 1, 2)) for x in EMPTY],
    case("mirroring an empty batch", lambda x: [
        tf.pad(x, [[0, 0], [1, 1], [pad, 0]], "SYMMETRIC") for pad in (1, 3)], EMPTY[0]),
    case("normalizing an empty batch", lambda x: [
        nn.local_response_normalization(x), batch_norm(raw.FusedBatchNormV3, x)],
         floats(0, 2, 2, 6)),
    case("a scalar", of_a_scalar, floats()),
    *[case(f"run-time axis {axis}", along, X, ints(axis)) for axis in (0, -2, 2)],
    case("only one axis fits", lambda x, axis: tf.concat([x, x[:, :1]], axis), X, ints(-2)),
    case("run-time order of axes", tf.transpose, X, ints([2, 0, 1])),
    case("einsum", contracted, X, needs=(7, 7)),
    case("diagonals", lambda x: [einsum("iij->ji", x[:2]), einsum("ii->", x[:2, :, 0])], X),
    case("ranges", lambda a, b: [tf.range(a, b, 2), tf.range(a, a), tf.range(b, a, -3)],
         ints(2**62 + 1, np.int64), ints(2**62 + 8, np.int64)),
    case("a range wider than int32", lambda a: tf.range(-a, a, 2**30), ints(2**31 - 9)),
    case("shapes that can't be equal", lambda x: [x == floats(5), x != floats(5)], X,
         fixed=(0, 1, 2)),
])  # fmt: skip

IMAGE = floats(2, 3, 4, 6)

test_other_names = cases_test([
    case("passing through", lambda x: [
        raw.PreventGradient(input=x), raw.DeepCopy(x=x), raw.GuaranteeConst(input=x),
        raw.CheckNumericsV2(tensor=x, message=""), v1.placeholder_with_default(x, None),
        raw.Print(input=x, data=[x], first_n=0), raw.EnsureShape(input=x, shape=[4, None, 6])], X),
    case("products", lambda x: [
        raw.BatchMatMul(x=x, y=x, adj_y=True), raw.BiasAddV1(value=x, bias=floats(6)),
        raw.BatchMatMulV3(x=tf.cast(x * 9, tf.int8), y=tf.cast(x * 9, tf.int8), Tout=tf.float32,
                          adj_x=True)], X, reference=lambda x: [
        tf.matmul(x, x, adjoint_b=True), x + floats(6),
        tf.matmul(*[tf.cast(tf.cast(x * 9, tf.int8), tf.float32)] * 2, adjoint_a=True)]),
    case("batch norm", lambda x: [
        batch_norm(op, x) for op in (raw.FusedBatchNorm, raw.FusedBatchNormV2)], IMAGE),
    case("moving", lambda x: [
        raw.BatchToSpace(input=x, crops=[[0, 1], [1, 0]], block_size=2),
        raw.ParallelDynamicStitch(indices=[[3, 0, 1, 2]], data=[x])], floats(4, 2, 3, 2)),
    case("TopK", lambda x: retired(raw.TopK, 6, input=x, k=2), X,
         reference=lambda x: tf.math.top_k(x, 2)),
    case("ToBool", lambda x: [raw.ToBool(input=x), raw.ToBool(input=x[0, 0, 0] * 0)], X),
    case("steps beyond 2^53", tf.range, *(ints(n, np.int64) for n in (0, 2**54 + 1, 2**53))),
    case("mean of no integers", lambda x: tf.reduce_mean(tf.boolean_mask(x, x > 0)), ints([-1])),
    case("sizes of 0 that come from data", lambda x, n: [
        tf.repeat(x, n * 0, 1), tf.linspace(x[0], x[1], n, axis=-1)], floats(2, 3), ints(2)),
    case("made from sizes", lambda x, shape: [
        raw.Empty(shape=shape, dtype=tf.int8, init=True), raw.Fill(dims=shape, value=x),
        raw.BroadcastArgs(s0=shape, s1=[3, 1, 1])], floats(), ints([2, 4]), fixed=(0,)),
])  # fmt: skip
