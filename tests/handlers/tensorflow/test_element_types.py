"""Common ops on every element type that TensorFlow's CPU kernel takes."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import NEWEST_OPSET, assert_same
from harness.graphs import Frozen, floats
from harness.op_cases import convert_at_or_above

raw = tf.raw_ops
nn = tf.nn
SHAPE = (2, 4, 4, 4)
PADS = [[0, 0], [2, 1], [0, 3], [0, 0]]
ONES = [1, 1, 1, 1]
TYPES = "float16 bfloat16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool string"
UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Log Log1p Neg
    Reciprocal Rint Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Tan Tanh IsFinite IsInf IsNan ZerosLike
    OnesLike"""
BINARY = """Add AddV2 Sub Mul Div RealDiv DivNoNan MulNoNan FloorDiv FloorMod TruncateDiv
    TruncateMod Mod Maximum Minimum SquaredDifference Equal NotEqual Less LessEqual Greater
    GreaterEqual BatchMatMulV2"""


def matrix(x):
    return tf.reshape(x, [-1, 4])


def kernel(y):
    return y[:, :2, :, :2]


def first(y):
    return y[0, 0, 0, 0]


def checkered():
    return floats(*SHAPE) > 0


# Each takes two images, of which the second has no zeros.
OPS = {
    **{op: lambda x, y, op=op: getattr(raw, op)(x=x) for op in UNARY.split()},
    **{op: lambda x, y, op=op: getattr(raw, op)(x=x, y=y) for op in BINARY.split()},
    **{op: lambda x, y, op=op: getattr(raw, op)(features=x)
       for op in ("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign")},
    **{op: lambda x, y, op=op: getattr(raw, op)(input=x, axis=[1])
       for op in ("Sum", "Prod", "Mean", "Max", "Min")},
    **{op: lambda x, y, op=op: getattr(raw, op)(images=x, size=[6, 3])
       for op in ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea")},
    **{f"pad {mode}": lambda x, y, mode=mode: tf.pad(x, PADS, mode)
       for mode in ("REFLECT", "SYMMETRIC")},
    **{f"scatter {how}": lambda x, y, how=how:
       getattr(tf, f"tensor_scatter_nd_{how}")(x, [[1, 2], [0, 3]], y[:, 0])
       for how in ("update", "add", "sub", "max", "min")},
    **{f"cast to {name}": lambda x, y, name=name: tf.cast(x, name)
       for name in ("float32", "int64", "bool")},
    "round": lambda x, y: tf.round(x),
    "pow": lambda x, y: tf.pow(x, tf.cast(np.arange(4) * 3, x.dtype)),
    "add_n": lambda x, y: tf.add_n([x, y, x]),
    "bias_add": lambda x, y: nn.bias_add(x, y[0, 0, 0]),
    "clip": lambda x, y: raw.ClipByValue(t=x, clip_value_min=first(y), clip_value_max=first(y)),
    "softmax": lambda x, y: [nn.softmax(x), nn.log_softmax(x)],
    "matmul": lambda x, y: tf.matmul(matrix(x), matrix(y), True),
    "einsum": lambda x, y: raw.Einsum(inputs=[x, y], equation="abcd,abed->ace"),
    "argmax": lambda x, y: [tf.argmax(x, 1), tf.argmin(x, 2, tf.int32)],
    "cumsum": lambda x, y: tf.cumsum(x, 1),
    "top_k": lambda x, y: list(tf.math.top_k(x, 2)),
    "select": lambda x, y: [tf.where(checkered(), x, y),
                            raw.Select(condition=checkered(), x=x, y=y)],
    "where": lambda x, y: tf.where(x),
    "band_part": lambda x, y: tf.linalg.band_part(x, 1, 0),
    "shapes": lambda x, y: [raw.Shape(input=x), raw.Size(input=x), matrix(x), x[None]],
    "transpose": lambda x, y: tf.transpose(x),
    "broadcast": lambda x, y: tf.broadcast_to(x[:1], SHAPE),
    "tile": lambda x, y: tf.tile(x, [1, 2, 1, 2]),
    "fill": lambda x, y: tf.fill(tf.shape(x), first(y)),
    "empty": lambda x, y: raw.Empty(shape=tf.shape(x), dtype=x.dtype, init=True),
    "range": lambda x, y: raw.Range(start=first(y), limit=tf.cast(90, x.dtype),
                                    delta=tf.cast(3, x.dtype)),
    "join": lambda x, y: [tf.concat([x, y], 1), tf.stack([x, y], 2)],
    "split": lambda x, y: [tf.split(x, 2, 1), tf.unstack(x, 2)],
    "split by sizes": lambda x, y: tf.split(x, [1, -1], 2),
    "slice": lambda x, y: [x[1, ::-2], tf.slice(x, ONES, [1, 2, -1, 1])],
    "reverse": lambda x, y: tf.reverse(x, [1]),
    "roll": lambda x, y: tf.roll(x, 1, 2),
    "gather": lambda x, y: [tf.gather(x, [3, 0], axis=1), tf.gather(x, [[1], [3]], batch_dims=1)],
    "gather_nd": lambda x, y: tf.gather_nd(x, [[1, 2], [0, 3]]),
    "one_hot": lambda x, y: tf.one_hot([2, -1], 3, first(x), first(y)),
    "partition": lambda x, y: tf.dynamic_partition(x, [1, 0], 2),
    "stitch": lambda x, y: tf.dynamic_stitch([[0, 2], [3, 1]], [x, y]),
    "pad": lambda x, y: raw.Pad(input=x, paddings=PADS),
    "pad with a value": lambda x, y: tf.pad(x, PADS, constant_values=first(y)),
    "depth_to_space": lambda x, y: nn.depth_to_space(x, 2),
    "space_to_depth": lambda x, y: nn.space_to_depth(x, 2),
    "space_to_batch": lambda x, y: tf.space_to_batch(x, [2, 1], [[1, 1], [0, 0]]),
    "batch_to_space": lambda x, y: tf.batch_to_space(x, [2, 1], [[1, 1], [0, 0]]),
    "patches": lambda x, y: tf.image.extract_patches(x, [1, 2, 2, 1], ONES, ONES, "SAME"),
    "conv2d": lambda x, y: nn.conv2d(x, kernel(y), 1, "SAME"),
    "conv3d": lambda x, y: nn.conv3d(x[None], kernel(y)[None], [1, *ONES], "SAME"),
    "depthwise": lambda x, y: nn.depthwise_conv2d(x, kernel(y), ONES, "SAME"),
    "conv2d_transpose": lambda x, y: nn.conv2d_transpose(x, y, SHAPE, 1),
    "max_pool": lambda x, y: nn.max_pool2d(x, 3, 2, "SAME"),
    "avg_pool": lambda x, y: nn.avg_pool2d(x, 3, 2, "SAME"),
    "lrn": lambda x, y: nn.local_response_normalization(x, 1),
    "batch norm": lambda x, y: raw.FusedBatchNormV3(
        x=x, scale=floats(4), offset=floats(4), mean=[], variance=[]).y,
}  # fmt: skip


LEFT_OUT = {
    ("Add", tf.string),  # Needs opset 20.
    ("conv2d_transpose", tf.int32),  # ONNX has it only for floats.
}


def operands(dtype):
    """Integers are small or of any size, so that arithmetic wraps and the top bit is used."""
    x, y = floats(*SHAPE), floats(*SHAPE, seed=1)
    if dtype.is_floating:
        # ONNX Runtime can't be fed bfloat16, so the graph casts.
        fed = np.float32 if dtype == tf.bfloat16 else dtype.as_numpy_dtype
        return (np.round(x * 8) / 8).astype(fed), (np.sign(y) * 2 ** np.round(y)).astype(fed)
    if dtype.is_bool:
        return x > 0, y > 0
    x, y = (x * 4).astype(np.int64), (y * 4).astype(np.int64) * 2 + 3
    if dtype == tf.string:
        return x.astype(str).astype(object), y.astype(str).astype(object)
    x[1] = np.random.default_rng(0).integers(-(2**63), 2**63, SHAPE[1:])
    return x.astype(dtype.as_numpy_dtype), y.astype(dtype.as_numpy_dtype)


def in_type(op, dtype):
    def function(*inputs):
        results = tf.nest.flatten(op(*(tf.cast(x, dtype) for x in inputs)))
        return [tf.cast(y, tf.float32) if y.dtype == tf.bfloat16 else y for y in results]

    return function


def results_of_tensorflow(dtype, arrays):
    """For the ops that take this type."""
    results = {}
    for name, op in OPS.items():
        if (name, dtype) in LEFT_OUT:
            continue
        try:
            results[name] = [y.numpy() for y in in_type(op, dtype)(*map(tf.constant, arrays))]
        except (tf.errors.OpError, TypeError, ValueError):
            continue
    return results


def assert_same_in(dtype, results, expected):
    if dtype != tf.bfloat16:
        return assert_same(results, expected)
    for got, want in zip(results, expected):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        scale = np.abs(want[np.isfinite(want)], dtype=float).max(initial=0)
        np.testing.assert_allclose(got.astype(float), want, atol=scale / 64)


def test_no_op_is_left_out_of_every_type():
    dtypes = map(tf.as_dtype, ["float16", "float64", "int32"])
    assert {op for dtype in dtypes for op in results_of_tensorflow(dtype, operands(dtype))} == {
        *OPS
    }


@pytest.mark.parametrize("name", TYPES.split())
def test_ops_take_the_type(name):
    dtype = tf.as_dtype(name)
    arrays = operands(dtype)
    expected = results_of_tensorflow(dtype, arrays)
    assert len(expected) > 20
    function = in_type(lambda x, y: [OPS[op](x, y) for op in expected], dtype)
    graph = Frozen(function, *arrays, shapes=[[None, *SHAPE[1:]], SHAPE])
    graph.save()
    for opset in (13, 15, NEWEST_OPSET):
        model = convert_at_or_above(graph, opset)
        assert model.opset == opset
        results = iter(model(*arrays))
        for op, wanted in expected.items():
            print(op, "at opset", opset)
            assert_same_in(dtype, [next(results) for _ in wanted], wanted)
