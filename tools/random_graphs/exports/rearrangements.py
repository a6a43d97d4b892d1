"""Chains of moves, shuffles, ops on many axes and known scatters, with their near misses."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from random_graphs.draft import Value
from random_graphs.exports import layers
from random_graphs.exports.draft import NUMBERS, OnnxDraft


def filled_tensor(d: OnnxDraft, ranks: range = range(1, 5)) -> Value:
    return d.tensor(NUMBERS, ranks, lambda x: x.array.size > 1)


def reshaped(d: OnnxDraft, x: Value, shape: list[int]) -> Value:
    """Often with -1 for the first size, which may then be free."""
    return d.op("Reshape", x, [-1, *shape[1:]] if d.chance(0.6) else shape)


def regrouped(d: OnnxDraft, x: Value, rank: int) -> Value:
    """Mostly cuts and joins the axes that x has; else the sizes have nothing in common."""
    factors = []
    for size in x.shape:
        rest = size
        for prime in d.random.permutation([2, 2, 2, 3, 5]).tolist():
            if rest % prime == 0:
                factors.append(prime)
                rest //= prime
        factors += [rest] * (rest > 1)
    if d.chance(0.15):
        factors = d.random.permutation(factors).tolist()
    cuts = [0, *sorted(d.integer(0, len(factors)) for _ in range(rank - 1)), len(factors)]
    return reshaped(d, x, [math.prod(factors[a:b]) for a, b in itertools.pairwise(cuts)])


def part(d: OnnxDraft, x: Value) -> Value:
    axis = d.integer(0, x.rank - 1)
    first = d.integer(0, x.shape[axis] - 1)
    end, step = d.integer(first + 1, x.shape[axis]), d.choice([1, 1, 2, 3])
    if d.chance(0.4):
        steps = [step] if d.opset >= 10 else None
        return d.op("Slice", x, starts=[first], ends=[end], axes=[axis], steps=steps)
    places = list(range(first, end, step))
    indices: Any = d.choice([first, first, places, places[::-1], [*places, first], [places]])
    return d.op("Gather", x, d.constant(indices, np.int64), axis=axis)


def transposed(d: OnnxDraft, x: Value) -> Value:
    return d.op("Transpose", x, perm=d.random.permutation(x.rank).tolist())


def chain_of_moves(d: OnnxDraft) -> None:
    x = filled_tensor(d)
    for _ in range(d.integer(1, 3)):
        x = transposed(d, regrouped(d, x, d.integer(2, 6)))
        for _ in range(d.choice([0, 0, 1, 2])):
            shared, x = x, part(d, x)
            if d.chance(0.3):
                part(d, shared)
            d.require(x.rank > 0)
    regrouped(d, x, d.integer(1, 4))


def shuffle(d: OnnxDraft) -> None:
    block, channels = d.integer(2, 3), d.integer(1, 3)
    batch, height, width = (d.integer(1, 3) for _ in range(3))
    deep = [batch, channels * block * block, height, width]
    wide = [batch, channels, height * block, width * block]
    cut, order, result = d.choice(
        [
            ([batch, channels, block, block, height, width], [0, 1, 4, 2, 5, 3], wide),
            ([batch, block, block, channels, height, width], [0, 3, 4, 1, 5, 2], wide),
            ([batch, channels, height, block, width, block], [0, 1, 3, 5, 2, 4], deep),
            ([batch, channels, height, block, width, block], [0, 3, 5, 1, 2, 4], deep),
            ([batch, block, channels * block, height, width], [0, 2, 1, 3, 4], deep),
        ]
    )
    if d.chance(0.2):
        order[-2:] = order[-2:][::-1]
    x = d.operand(wide if len(cut) == 6 and result is deep else deep, np.float32, constant=0)

    def mixed(y: Value) -> Value:
        size = y.shape[1]
        return d.op("Conv", y, d.weights([size, size, 1, 1], y), d.weights([size], y))

    if d.chance(0.6):
        x = mixed(x)
        if d.chance(0.5):
            x = d.op(d.choice(["Add", "Mul"]), d.op("Relu", x), d.partner(x))
            d.require(x.rank == 4)
    x = reshaped(d, d.op("Transpose", reshaped(d, x, cut), perm=order), result)
    if d.chance(0.5):
        layers.convolution(d, x)


def shuffled_halves(d: OnnxDraft) -> None:
    x = d.tensor([np.float32], [4], lambda x: x.array.size > 0)
    parts = [x, *(d.op("Neg", x) for _ in range(d.integer(1, 2)))]
    x = d.op("Concat", *parts, axis=d.choice([1, 1, 1, 2]))
    d.require(x.shape[1] % len(parts) == 0)
    cut = [x.shape[0], len(parts), x.shape[1] // len(parts), *x.shape[2:]]
    x = reshaped(d, d.op("Transpose", reshaped(d, x, cut), perm=[0, 2, 1, 3, 4]), x.shape)
    first = d.integer(1, x.shape[1] - 1)
    halves = d.several("Split", 2, x, split=[first, x.shape[1] - first], axis=1)
    layers.convolution(d, d.choice(halves))


def ops_on_many_axes(d: OnnxDraft) -> None:
    x = regrouped(d, d.tensor(ranks=range(1, 5), fits=lambda x: x.array.size > 1), d.integer(5, 6))
    for _ in range(d.integer(1, 4)):
        axis = d.integer(0, x.rank - 1)
        kind = d.integer(0, 9)
        if kind < 2:
            x = d.op(d.choice(["Add", "Mul", "Sub"]), x, d.partner(x))
        elif kind == 2:
            x = d.op(d.choice(["ReduceMean", "ReduceMax"]), x, axes=d.axes(x.rank))
        elif kind == 3:
            x = d.op("Concat", x, d.op("Neg", x), axis=axis)
        elif kind == 4:
            x = d.op("Softmax", x, axis=axis)
        elif kind == 5:
            batch = [d.choice([1, size]) for size in x.shape[d.integer(0, x.rank - 2) : -2]]
            x = d.op("MatMul", x, d.operand([*batch, x.shape[-1], 2], x.dtype))
        elif kind == 6:
            x = d.op("Pad", x, pads=[d.choice([0, 0, 0, 0, 1]) for _ in range(2 * x.rank)])
        elif kind == 7:
            x = d.op("Expand", x, [d.choice([1, 2]) if size == 1 else 1 for size in x.shape])
        elif kind == 8:
            x = d.op("Tile", x, [d.choice([1, 1, 1, 2]) for _ in x.shape])
        else:
            x = part(d, x)
        d.require(x.rank > 1)


def assignment(d: OnnxDraft) -> None:
    x = filled_tensor(d)
    if d.chance(0.3):
        x = d.constant(x.array)
    axes = [
        np.arange(size)[d.integer(0, size - 1) * d.flag() :: d.choice([1, 1, 1, 2, -1])]
        - size * d.chance(0.1)
        for size in x.shape[: d.integer(1, x.rank)]
    ]
    indices = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    if d.chance(0.3):
        indices = d.random.permutation(indices.reshape(-1, len(axes)))[d.flag() :]
    updates = d.operand([*indices.shape[:-1], *x.shape[len(axes) :]], x.dtype)
    reduction = d.choice([None, None, "add", "mul"]) if d.opset >= 16 else None
    d.op("ScatterND", x, d.constant(indices, np.int64), updates, reduction=reduction)


GROWERS = {chain_of_moves: 2, shuffle: 1, shuffled_halves: 0.5, ops_on_many_axes: 2, assignment: 1}
