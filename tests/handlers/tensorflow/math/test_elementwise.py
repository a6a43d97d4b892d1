import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, ints, positives
from harness.op_cases import case, cases_test

raw = tf.raw_ops
X = floats(3, 4)
EDGES = np.float32([-np.inf, -30, -2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 7, 30, np.inf, np.nan])
FINITE = EDGES[1:-2]
NUMERATORS = ints([7, -7, 7, -7, 6, -6, 0, -(2**31)])
DIVISORS = ints([2, 2, -2, -2, 3, -3, 5, 3])
HUGE = ints([2**62 + 1, -(2**62) - 1, 2**53 + 1], np.int64)
FLAGS = np.array([[True, False], [False, False], [True, True]])


def unary(op):
    return lambda x: getattr(raw, op)(x=x)


def binary(op):
    return lambda x, y: getattr(raw, op)(x=x, y=y)


def listed(text):
    return text.split()


test_unary = cases_test([
    *[case(op, unary(op), EDGES) for op in listed(
        "Abs Atan Ceil Erf Erfc Floor Neg Reciprocal Inv Rint Round Sigmoid Square Tanh"
        " IsNan IsInf IsFinite Sqrt Rsqrt Log")],
    *[case(op, unary(op), X) for op in listed("Asinh Cos Cosh Exp Expm1 Sign Sin Sinh Tan")],
    *[case(op, unary(op), np.tanh(X)) for op in listed("Acos Asin Atanh Log1p")],
    case("Acosh", tf.acosh, 1 + positives(5)),
    case("log of sigmoid", lambda x: tf.math.log(tf.sigmoid(x)), FINITE - 14),
    case("Log1p tiny", lambda x: tf.math.log1p(x) / x, np.float32([1e-9, -1e-6, 0.019, 0.021])),
    case("Expm1 tiny", lambda x: tf.math.expm1(x) / x, np.float32([1e-9, -1e-6, 0.019, 0.021])),
    *[case(f"{op} int32", unary(op), NUMERATORS[:-1]) for op in listed("Abs Neg Sign Square")],
    case("LogicalNot", tf.logical_not, FLAGS),
])  # fmt: skip

test_activations = cases_test([
    *[case(op.__name__, op, FINITE) for op in (
        tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.nn.softplus, tf.nn.softsign,
        tf.nn.leaky_relu, tf.nn.silu, tf.nn.gelu)],
    case("leaky_relu steep", lambda x: tf.nn.leaky_relu(x, 3.0), X),
    case("relu int32", tf.nn.relu, NUMERATORS),
    case("relu6 int64", tf.nn.relu6, HUGE),
    case("relu6 float64", tf.nn.relu6, FINITE.astype(np.float64)),
    case("softmax", tf.nn.softmax, floats(2, 3, 4), needs=(7, 7)),
    case("softmax inner axis", lambda x: tf.nn.softmax(x, 1), floats(2, 3, 4)),
    case("log_softmax", tf.nn.log_softmax, floats(2, 3, 4) * 30),
])  # fmt: skip

test_binary = cases_test([
    *[case(op, binary(op), floats(2, 1, 4), floats(3, 1)) for op in listed(
        "Add AddV2 Sub Mul Div RealDiv Maximum Minimum SquaredDifference FloorDiv FloorMod"
        " TruncateDiv TruncateMod Mod")],
    *[case(f"{op} int32", binary(op), NUMERATORS, DIVISORS) for op in listed(
        "Div FloorDiv FloorMod TruncateDiv TruncateMod Maximum Minimum Less Equal")],
    *[case(f"{op} int64", binary(op), HUGE, HUGE[::-1] // 3) for op in listed(
        "Sub FloorDiv FloorMod TruncateMod Maximum Greater")],
    *[case(op, binary(op), EDGES[:, None], EDGES) for op in listed(
        "Equal NotEqual Less LessEqual Greater GreaterEqual")],
    *[case(op, binary(op), FLAGS, FLAGS[0]) for op in listed("LogicalAnd LogicalOr Equal")],
    case("DivNoNan", binary("DivNoNan"), EDGES[:, None], FINITE),
    case("MulNoNan", binary("MulNoNan"), EDGES[:, None], FINITE),
    case("Pow", tf.pow, positives(3, 4), X),
    case("int64 beyond 2^31", lambda x: [
        tf.maximum(x, 0), tf.minimum(x, 5), tf.sign(x), tf.abs(x), tf.nn.relu6(x), x > 7,
        tf.reduce_max(x), tf.reduce_min(x), tf.argmax(x), tf.argmin(x)],
         ints([3_000_000_000, 7, -3_000_000_000, -9] * 4, np.int64)),
    case("maximum with a number", lambda x: tf.maximum(x, 0.5), EDGES[:-1], needs=(7, 7)),
    case("uint8 wraps", lambda x: x * x + x, ints([3, 200, 255], np.uint8)),
    case("int8 wraps", lambda x: x - 100, ints([3, -100, 127], np.int8)),
    case("float16", lambda x: tf.tanh(x * 2 + 1), X.astype(np.float16)),
    case("AddN", lambda x, y: tf.add_n([x, y, x]), X, positives(3, 4)),
    case("clip", lambda x: raw.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=0.5), X),
    case("BiasAdd", lambda x: tf.nn.bias_add(x, floats(4)), floats(2, 3, 4)),
    case("BiasAdd NCHW", lambda x: tf.nn.bias_add(x, floats(3), "NCHW"), floats(2, 3, 4, 3)),
    case("Select rows", lambda c, x: raw.Select(condition=c, x=x, y=-x), FLAGS[:, 0], floats(3, 3)),
    case("SelectV2", lambda c, x: tf.where(c, x, 1.0), FLAGS[:, :1], X),
    case("SelectV2 bool", lambda c: tf.where(c, c[::-1], ~c), FLAGS),
    case("SelectV2 hides NaN", lambda x: tf.where(x > 0, tf.sqrt(x), 0.0), X),
])  # fmt: skip

quantization = tf.quantization

test_fake_quantization = cases_test([
    case("fixed", lambda x: quantization.fake_quant_with_min_max_args(x, -1.1, 0.7, 4), X),
    case("narrow", lambda x: quantization.fake_quant_with_min_max_vars(x, 0.2, 1.3, 8, True), X),
    case("unset", lambda x: quantization.fake_quant_with_min_max_vars(x, 0.0, 0.0), X),
    case("per channel", lambda x: quantization.fake_quant_with_min_max_vars_per_channel(
        x, -positives(4), positives(4, seed=1), 3), X),
])  # fmt: skip

test_casts = cases_test([
    case("to int32", lambda x: tf.cast(x, tf.int32), FINITE),
    case("to bool", lambda x: tf.cast(x, tf.bool), FINITE),
    case("through int32", lambda x: tf.cast(tf.cast(x, tf.int32), tf.float32), FINITE),
    case("through uint8", lambda x: tf.cast(tf.cast(x, tf.uint8), tf.int32), NUMERATORS),
    case("through float32", lambda x: tf.cast(tf.cast(x, tf.float32), tf.int64), HUGE // 4),
    case("bfloat16", lambda x: tf.cast(tf.abs(tf.cast(x, tf.bfloat16)), tf.float32), X),
])  # fmt: skip


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8, np.int32, np.int64])
def test_folding_gives_what_tensorflow_computes(dtype):
    a, b = NUMERATORS[:-1].astype(dtype), DIVISORS[:-1].astype(dtype)[:, None]
    ops = listed("AddV2 Sub Mul Maximum Minimum FloorDiv FloorMod Less GreaterEqual NotEqual")

    def compute():
        results = [binary(op)(tf.constant(a), tf.constant(b)) for op in ops]
        return [*results, tf.abs(a), tf.negative(a), tf.reduce_max(a), tf.reduce_sum(a * b, 1)]

    graph = Frozen(compute)
    model = convert(graph.save(), *graph.flags)
    assert set(model.ops) == {"Identity"}
    assert_same(model(), graph.expected())
