"""What we, TensorFlow or LiteRT fuse or rewrite, and what only nearly is that."""

from __future__ import annotations

import math

import numpy as np

from random_graphs.draft import Value
from random_graphs.exports import layers
from random_graphs.exports.draft import NUMBERS, OnnxDraft


def near(d: OnnxDraft, number: float, like: Value) -> Value:
    """Mostly the number; else one close to it, one with axes, or several that start with it."""
    if d.chance(0.75):
        return d.number(number, like)
    if d.chance(0.6):
        return d.number(number * d.choice([1.001, 0.997, 1.03, -1]), like)
    if d.chance(0.5):
        return d.constant(np.full([1] * d.integer(1, like.rank + 1), number), like.dtype)
    return d.constant(number * (1 + np.arange(math.prod(like.shape[-1:])) / 2), like.dtype)


def either_way(d: OnnxDraft, op: str, first: Value, second: Value) -> Value:
    return d.op(op, *[first, second][:: d.choice([1, -1])])


def layer(d: OnnxDraft) -> Value:
    """Fusions most often start at a convolution or a product."""
    if d.chance(0.3):
        return d.tensor()
    return d.choice([layers.convolution, layers.convolution, layers.dense, layers.product])(d)


def clipped(d: OnnxDraft, x: Value, low: float, high: float) -> Value:
    if d.chance(0.3):
        return d.op("Min", d.op("Max", x, near(d, low, x)), near(d, high, x))
    if d.opset < 11:
        return d.op("Clip", x, min=float(low), max=float(high))
    return d.op("Clip", x, d.number(low, x), d.number(high, x))


def hard_swish(d: OnnxDraft) -> None:
    x = layer(d)
    if d.chance(0.3):
        y = d.op("HardSwish", x)
    elif d.chance(0.3):
        y = either_way(d, "Mul", x, d.op("HardSigmoid", x, alpha=d.choice([1 / 6, 0.2, 0.167])))
    else:
        gate = clipped(d, either_way(d, "Add", x, near(d, 3, x)), 0, 6)
        if d.chance(0.5):
            y = d.op("Div", either_way(d, "Mul", x, gate), near(d, 6, x))
        else:
            y = either_way(d, "Mul", either_way(d, "Mul", x, near(d, 1 / 6, x)), gate)
    if d.chance(0.5):
        either_way(d, "Mul", y, d.number(d.choice([0.98, 1.004]), x))


def gelu(d: OnnxDraft) -> None:
    x = layer(d)
    if d.chance(0.5):
        curve = d.op("Erf", either_way(d, "Mul", x, near(d, math.sqrt(0.5), x)))
    else:
        cubic = either_way(d, "Mul", d.op("Pow", x, d.number(3, x)), near(d, 0.044715, x))
        inner = either_way(d, "Add", x, cubic)
        curve = d.op("Tanh", either_way(d, "Mul", inner, near(d, math.sqrt(2 / math.pi), x)))
    factors = [x, near(d, 0.5, x), either_way(d, "Add", curve, near(d, 1, x))]
    first, second, third = (factors[i] for i in d.random.permutation(3))
    y = either_way(d, "Mul", d.op("Mul", first, second), third)
    if d.chance(0.3):
        d.op("Mul", y, d.number(1.004, x))


def gate(d: OnnxDraft) -> None:
    x = other = layer(d)
    if x.rank > 0 and x.shape[-1] % 2 == 0 and d.chance(0.4):
        x, other = d.several("Split", 2, x, split=[x.shape[-1] // 2] * 2, axis=x.rank - 1)
    curve = d.op("Sigmoid", x) if d.chance(0.6) else d.op("Tanh", d.op("Softplus", x))
    either_way(d, "Mul", other, curve)


def leak(d: OnnxDraft) -> None:
    x = layer(d)
    scaled = either_way(d, "Mul", x, near(d, d.choice([0.2, 0.2, 1.5]), x))
    either_way(d, d.choice(["Max", "Max", "Min"]), x, scaled)


def layer_with_a_tail(d: OnnxDraft) -> None:
    x = layer(d)
    for _ in range(d.integer(1, 3)):
        if d.chance(0.6):
            x = either_way(d, d.choice(["Add", "Add", "Mul", "Sub"]), x, d.partner(x))
        elif x.rank > 1 and x.dtype == np.float32 and d.chance(0.3):
            x = layers.batch_normalization(d, x)
        elif d.chance(0.3):
            x = clipped(d, x, *d.choice([(0, 6), (-1, 1), (1, 2), (-3, -2)]))
        else:
            x = d.op(d.choice(["Relu", "Relu", "Elu", "LeakyRelu", "Tanh", "Sigmoid"]), x)


def layer_with_a_head(d: OnnxDraft) -> None:
    x = layers.image(d)
    if d.chance(0.5):
        x = d.op("Pad", x, pads=[d.choice([0, 0, 1]) for _ in range(2 * x.rank)])
    else:
        x = d.op(d.choice(["Add", "Mul"]), x, d.weights([x.shape[1], *[1] * (x.rank - 2)], x))
    if d.chance(0.7):
        layers.convolution(d, x)
    else:
        d.op(d.choice(["MaxPool", "AveragePool"]), x, **layers.window(d, x, may_dilate=False))


def spelled_normalization(d: OnnxDraft) -> None:
    x = d.tensor(ranks=range(2, 6), fits=lambda x: x.array.size > 0)
    axes = [x.rank - 1] if d.chance(0.6) else d.axes(x.rank)

    def mean(y: Value) -> Value:
        return d.op("ReduceMean", y, axes=axes if d.chance(0.9) else d.axes(x.rank))

    center = mean(x)
    y = d.op("Sub", x, center) if d.chance(0.7) else x
    squares = d.op("Mul", y, y) if d.chance(0.5) else d.op("Pow", y, d.number(2, x))
    root = d.op("Sqrt", d.op("Add", mean(squares), near(d, d.choice([1e-5, 1e-2]), x)))
    scale, shift = (d.weights(d.choice([x.shape[-1:], x.shape[-2:], []]), x) for _ in range(2))
    if d.chance(0.7):
        d.op("Add", d.op("Mul", d.op("Div", y if d.chance(0.8) else x, root), scale), shift)
    else:
        factor = d.op("Mul", d.op("Reciprocal", root), scale)
        d.op("Add", d.op("Mul", x, factor), d.op("Sub", shift, d.op("Mul", center, factor)))


def scaled_product(d: OnnxDraft) -> None:
    x = layers.product(d)
    x = d.op(d.choice(["Mul", "Div"]), x, near(d, 0.3, x))
    either_way(d, "Add", x, d.partner(x))


def extreme_of_a_monotonic_function(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS, range(1, 5), lambda x: x.array.size > 0)
    y = d.op(d.choice(["Relu", "Floor", "Ceil", "Sign", "Neg", "Exp", "Tanh"]), x)
    if d.chance(0.6):
        d.op(d.choice(["ArgMax", "ArgMin"]), y, axis=d.axis(x.rank))
    else:
        d.op(d.choice(["ReduceMax", "ReduceMin"]), y, axes=d.axes(x.rank))


def chain_of_constants(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS)
    for _ in range(d.integer(2, 3)):
        op = d.choice(["Add", "Sub", "Mul", "Div", "Max", "Min"])
        number = d.number(d.choice([0, 1, 1, 2, 3, 7][op == "Div" :]), x)
        x = d.op(op, x, number) if op == "Div" else either_way(d, op, x, number)


GROWERS = {
    hard_swish: 1.5,
    gelu: 1,
    gate: 1,
    leak: 1,
    layer_with_a_tail: 3,
    layer_with_a_head: 1.5,
    spelled_normalization: 1,
    scaled_product: 1,
    extreme_of_a_monotonic_function: 1,
    chain_of_constants: 1.5,
}
