"""Ops that move elements, of any type."""

from __future__ import annotations

import math

import numpy as np

from random_graphs.draft import Value
from random_graphs.exports.draft import ALL_TYPES, INTEGERS, NUMBERS, OnnxDraft
from random_graphs.program import Array


def any_tensor(d: OnnxDraft, lowest_rank: int = 1) -> Value:
    return d.tensor(
        ALL_TYPES, [rank for rank in (0, 1, 2, 2, 3, 3, 4, 4, 5) if rank >= lowest_rank]
    )


def positions(d: OnnxDraft, size: int, shape: list[int]) -> Array:
    d.require(size > 0)
    return np.asarray(d.random.integers(-size * (d.opset >= 11), size, shape))


def transpose(d: OnnxDraft) -> None:
    x = any_tensor(d, 2)
    d.op("Transpose", x, perm=d.random.permutation(x.rank).tolist())


def reshape(d: OnnxDraft) -> None:
    x = any_tensor(d)
    if d.chance(0.25):
        d.op("Flatten", x, axis=d.integer(0, x.rank))
        return
    kept = d.integer(0, x.rank - 1)
    rest = math.prod(x.shape[kept:])
    tail = d.choice([[-1], [1, -1], [-1, 1], [2, -1], [-1, 2], [rest], x.shape[kept:][::-1]])
    d.require(0 not in tail)
    if kept == 0 or d.chance(0.5):
        d.op("Reshape", x, [0] * kept + tail)
    else:
        head = d.op("Gather", d.op("Shape", x), list(range(kept)))
        d.op("Reshape", x, d.op("Concat", head, tail, axis=0))


def squeeze(d: OnnxDraft) -> None:
    x = any_tensor(d, 0)
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    if ones and d.chance(0.6):
        d.op("Squeeze", x, axes=[d.choice(ones)])
    else:
        d.op("Unsqueeze", x, axes=[d.axis(x.rank + 1)])


def concat(d: OnnxDraft) -> None:
    x = any_tensor(d)
    axis = d.axis(x.rank)
    parts = [x]
    for _ in range(d.integer(1, 2)):
        shape = x.shape
        shape[axis] = d.choice([shape[axis], d.size()])
        parts.insert(d.flag(), d.operand(shape, x.dtype, constant=0.3))
    d.op("Concat", *parts, axis=axis)


def split(d: OnnxDraft) -> None:
    x = any_tensor(d)
    axis = d.axis(x.rank)
    d.require(x.shape[axis] > 1)
    first = d.integer(0 if d.chance(0.1) else 1, x.shape[axis] - 1)
    d.several("Split", 2, x, split=[first, x.shape[axis] - first], axis=axis)


def part(d: OnnxDraft) -> None:
    x = any_tensor(d)
    axes = d.axes(x.rank)[:2]
    steps = [d.choice([1, 1, 1, 2, -1, -2]) if d.opset >= 10 else 1 for _ in axes]
    bounds = [
        (d.choice([0, 0, 1, -2, -99]), d.choice([-1, 2, 3, 99, 2**63 - 1]))
        if step > 0
        else (d.choice([-1, 2, 99]), d.choice([0, -3, -(2**63)]))
        for step in steps
    ]
    starts, ends = map(list, zip(*bounds))
    y = d.op(
        "Slice", x, starts=starts, ends=ends, axes=axes, steps=steps if d.opset >= 10 else None
    )
    d.require(y.array.size > 0 or d.chance(0.1))


def pad(d: OnnxDraft) -> None:
    x = any_tensor(d)
    mode = d.choice(["constant", "constant", "reflect", "edge", *["wrap"] * (d.opset >= 19)])
    pads = [d.choice([0, 0, 0, 1, 2]) for _ in range(2 * x.rank)]
    d.require(mode == "constant" or all(n < size for n, size in zip(pads, x.shape * 2)))
    has_fill = mode == "constant" and d.opset >= 11 and (x.dtype.kind == "O" or d.chance(0.5))
    fill = d.operand([], x.dtype, constant=0.8) if has_fill else None
    d.op("Pad", x, pads=pads, constant_value=fill, mode=mode)


def repeat(d: OnnxDraft) -> None:
    x = any_tensor(d, 0)
    if x.rank > 0 and d.chance(0.4):
        d.op("Tile", x, [d.choice([1, 1, 2, 3]) for _ in x.shape])
    else:
        d.op("Expand", x, [d.size(), *(d.size() if n == 1 else d.choice([1, n]) for n in x.shape)])


def gather(d: OnnxDraft) -> None:
    x = any_tensor(d)
    axis = d.axis(x.rank)
    dtype = d.choice([np.int32, np.int64])
    if d.chance(0.6):
        indices = positions(d, x.shape[axis], d.shape(d.integer(0, 2)))
        d.op("Gather", x, d.given(indices.astype(dtype)), axis=axis)
    elif d.chance(0.5):
        shape = x.shape
        shape[axis] = d.size()
        indices = positions(d, x.shape[axis], shape)
        d.op("GatherElements", x, d.given(indices.astype(dtype)), axis=axis)
    else:
        count = [d.size()]
        columns = [positions(d, size, count) for size in x.shape[: d.integer(1, x.rank)]]
        d.op("GatherND", x, d.given(np.stack(columns, -1).astype(dtype)))


def scatter(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS, range(1, 5), lambda x: x.shape[0] > 0)
    reductions = ["add", "mul"] * (d.opset >= 16) + ["max", "min"] * (d.opset >= 18)
    reduction = d.choice([None, *reductions, *["mean"] * (d.opset >= 29)])
    count = d.integer(1, x.shape[0])
    rows = positions(d, x.shape[0], [count]) if reduction else d.random.permutation(count)
    updates = d.operand([count, *x.shape[1:]], x.dtype)
    if d.chance(0.5):
        d.op(
            "ScatterND", x, d.op("Unsqueeze", d.given(rows), axes=[1]), updates, reduction=reduction
        )
    else:
        indices = np.broadcast_to(rows.reshape(-1, *[1] * (x.rank - 1)), updates.shape).copy()
        d.op("ScatterElements", x, d.given(indices), updates, reduction=reduction)


def blocks(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS, [4])
    op = d.choice(["DepthToSpace", "SpaceToDepth"])
    d.require(x.shape[1] % 4 == 0 if op == "DepthToSpace" else x.shape[2] % 2 + x.shape[3] % 2 == 0)
    d.op(op, x, blocksize=2, mode=d.choice([None, "CRD"]))


def selection(d: OnnxDraft) -> None:
    x = d.tensor(NUMBERS, range(1, 5))
    if d.chance(0.3):
        d.op("NonZero", x)
    else:
        axis = d.axis(x.rank)
        flags = d.operand([x.shape[axis]], np.bool_)
        d.require(flags.array.any() or d.chance(0.2))
        d.op("Compress", x, flags, axis=axis)


def triangle(d: OnnxDraft) -> None:
    d.op("Trilu", d.tensor(NUMBERS, range(2, 5)), np.array(d.integer(-1, 1)), upper=d.flag())


def one_hot(d: OnnxDraft) -> None:
    x = d.tensor(INTEGERS[:2], range(1, 4), lambda x: bool((np.abs(x.array // 2) < 2).all()))
    d.require(d.opset >= 11)
    d.op("OneHot", x, np.array(4), np.array([0, 1], np.float32), axis=d.axis(x.rank + 1))


def count_along_an_axis(d: OnnxDraft) -> None:
    x = any_tensor(d)
    size = d.op("Gather", d.op("Shape", x), np.array(d.axis(x.rank)))
    d.op("Range", np.array(d.integer(0, 1)), size, np.array(d.integer(1, 2)))


GROWERS = {
    transpose: 4,
    reshape: 4,
    squeeze: 2,
    concat: 3,
    split: 2,
    part: 3,
    pad: 2.5,
    repeat: 2,
    gather: 3,
    scatter: 1.5,
    blocks: 1.5,
    selection: 0.7,
    triangle: 0.5,
    one_hot: 0.7,
    count_along_an_axis: 0.5,
}
