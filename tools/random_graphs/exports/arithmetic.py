"""Elementwise ops, casts and reductions."""

from __future__ import annotations

import numpy as np
from onnx import helper

from random_graphs.exports.draft import FLOATS, INTEGERS, NUMBERS, OnnxDraft
from random_graphs.program import is_inexact

FUNCTIONS = [
    "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Erf", "Exp", "Expm1",
    "Floor", "HardSwish", "Log", "Log1p", "Mish", "Reciprocal", "Round", "Sigmoid", "Sin", "Sinh",
    "Softplus", "Softsign", "Sqrt", "Tan", "Tanh",
]  # fmt: skip
WITH_ALPHA = ["Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "Swish", "ThresholdedRelu"]
SUMS = ["ReduceL1", "ReduceMean", "ReduceProd", "ReduceSum", "ReduceSumSquare"]


def function(d: OnnxDraft) -> None:
    d.op(d.choice(FUNCTIONS), d.tensor())


def activation(d: OnnxDraft) -> None:
    x = d.tensor()
    if d.chance(0.2):
        d.op("Gelu", x, approximate=d.choice(["none", "tanh"]))
    elif d.chance(0.15):
        d.op(d.choice(["GeGLU", "SwiGLU"]), x, d.operand(x.shape, x.dtype))
    else:
        d.op(d.choice(WITH_ALPHA), x, alpha=d.choice([None, 0.25, 1.5]))


def sign(d: OnnxDraft) -> None:
    d.op(d.choice(["Abs", "Neg", "Relu", "Sign"]), d.tensor(NUMBERS))


def binary(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS)
    operands = [x, d.partner(x)][:: d.choice([1, -1])]
    d.op(d.choice(["Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", "Mean", "Sum"]), *operands)


def division(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS)
    y = d.partner(x)
    d.require((y.array != 0).all())
    d.require(x.dtype.kind != "i" or (x.array != np.iinfo(x.dtype).min).all())
    if d.chance(0.7):
        d.op("Div", x, y)
    else:
        d.op("Mod", x, y, fmod=1 if is_inexact(x.dtype) and d.opset < 28 else d.flag())


def power(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS)
    if is_inexact(x.dtype):
        d.op("Pow", x, d.number(d.choice([2, 3, 0.5, -1, -0.5, 1.7, 0, 1]), x))
    else:
        d.require((np.abs(x.array.astype(float)) < 1000).all())
        d.op("Pow", x, d.number(d.integer(0, 3), x))


def clip(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS if d.opset >= 12 else FLOATS)
    low, high = d.choice([(0, 6), (-1, 1), (0, 1), (0, 6.01), (-2, 3)])
    d.require(x.dtype.kind != "u" or low >= 0)
    if d.opset < 11:
        d.op("Clip", x, min=float(low), max=float(high))
    else:
        d.op("Clip", x, *(d.number(n, x) if d.chance(0.8) else None for n in (low, high)))


def rectifier_with_slopes(d: OnnxDraft) -> None:
    x = d.tensor()
    slopes = d.partner(x)
    d.require(slopes.rank <= x.rank)
    d.op("PRelu", x, slopes)


def comparison(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS)
    op = d.choice(["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"])
    flags = d.op(op, x, d.partner(x))
    if d.chance(0.6):
        d.op("Where", flags, x, d.partner(x))


def logic(d: OnnxDraft) -> None:
    x = d.tensor([np.bool_])
    y = d.op(d.choice(["And", "Or", "Xor"]), x, d.partner(x))
    if d.chance(0.3):
        d.op("Not", y)


def bits(d: OnnxDraft) -> None:
    d.require(not d.keeps_to_tflite)
    x = d.tensor(INTEGERS)
    if d.chance(0.6):
        d.op(d.choice(["BitwiseAnd", "BitwiseOr", "BitwiseXor"]), x, d.partner(x))
    else:
        counts = d.random.integers(0, 8 * x.dtype.itemsize + 3 * (d.opset >= 28), x.shape)
        d.op("BitShift", x, d.given(counts.astype(x.dtype)), direction=d.choice(["LEFT", "RIGHT"]))


def cast(d: OnnxDraft) -> None:
    x, to = d.tensor([*NUMBERS, np.bool_]), d.dtype([*NUMBERS, np.bool_])
    if is_inexact(x.dtype) and to.kind in "iu":
        numbers = x.array.astype(float)
        d.require(((np.iinfo(to).min <= numbers) & (numbers < np.iinfo(to).max)).all())
    d.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(to))


def reduction(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS, range(1, 7))
    ops = [*SUMS, "ReduceMax", "ReduceMin"]
    op = d.choice(ops + ["ReduceL2", "ReduceLogSum", "ReduceLogSumExp"] * is_inexact(x.dtype))
    if op == "ReduceMean":
        d.require(x.array.size > 0)
        d.require(is_inexact(x.dtype) or np.abs(x.array.astype(float)).sum() < 2**31)
    d.op(op, x, axes=d.axes(x.rank) if d.chance(0.85) else None, keepdims=d.flag())


def ranking(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS, range(1, 6))
    axis = d.axis(x.rank)
    d.require(x.shape[axis] > 0)
    if d.chance(0.6):
        last = d.flag() if d.opset >= 12 else None
        op = d.choice(["ArgMax", "ArgMin"])
        d.op(op, x, axis=axis, keepdims=d.flag(), select_last_index=last)
    else:
        d.several("TopK", 2, x, [d.integer(1, x.shape[axis])], axis=axis, largest=d.flag())


def running_sum(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS, range(1, 6))
    d.op("CumSum", x, np.array(d.axis(x.rank)), exclusive=d.flag(), reverse=d.flag())


def softmax(d: OnnxDraft) -> None:
    x = d.tensor(ranks=range(1, 6))
    # The reference has only the meaning of opset 13, which is the same along the last axis.
    axis = d.axis(x.rank) if d.opset >= 13 or x.dtype == np.float32 else x.rank - 1
    d.op(d.choice(["Softmax", "Softmax", "LogSoftmax", "Hardmax"]), x, axis=axis)


def quantization(d: OnnxDraft) -> None:
    x = d.tensor([np.float32])
    d.require((np.abs(x.array) < 1e6).all())
    scale = np.array(d.choice([0.5, 0.1, 0.037]), np.float32)
    zero = np.array(d.integer(0, 9), d.choice([np.int8, np.uint8]))
    d.op("DequantizeLinear", d.op("QuantizeLinear", x, scale, zero), scale, zero)


GROWERS = {
    function: 8,
    activation: 4,
    sign: 3,
    binary: 10,
    division: 4,
    power: 1.5,
    clip: 2,
    rectifier_with_slopes: 1,
    comparison: 3,
    logic: 1,
    bits: 1,
    cast: 5,
    reduction: 6,
    ranking: 2,
    running_sum: 1,
    softmax: 2,
    quantization: 0.7,
}
