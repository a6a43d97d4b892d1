"""Growers of one op that reshapes, slices, joins or gathers, and of sizes that are computed."""

from __future__ import annotations

import math

import numpy as np

from random_graphs.conversions.arithmetic import condition
from random_graphs.conversions.draft import ALL_TYPES, REALS, TensorFlowDraft
from random_graphs.draft import Value

WITH_AXES = (1, 2, 2, 3, 3, 4, 5)


def regrouped(d: TensorFlowDraft, shape: list[int]) -> list[int]:
    """Another shape of as many elements."""
    at = d.integer(0, len(shape))
    before, size, after = shape[:at], math.prod(shape[at : at + 2]), shape[at + 2 :]
    factor = d.choice([n for n in range(1, 9) if size % n == 0])
    return d.choice(
        [
            [*before, size, *after],
            [*before, factor, size // factor, *after],
            [*before, 1, *shape[at:]],
            [math.prod(before), math.prod(shape[at:])],
            [math.prod(shape)],
            shape[::-1],
        ]
    )


def reshape(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES)
    shape = regrouped(d, x.shape)
    sizes = list(map(str, shape))
    for i, size in enumerate(shape):
        if size in x.shape and d.chance(0.3):
            sizes[i] = f"tf.shape({x})[{x.shape.index(size)}]"
    if shape and x.array.size and d.chance(0.5):
        sizes[d.integer(0, len(sizes) - 1)] = "-1"
    return d.add(f"tf.reshape({x}, [{', '.join(sizes)}])")


def transpose(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES, (2, 3, 3, 4, 4, 5))
    return d.call("transpose", x, d.permutation(x.rank))


def expand_or_squeeze(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES)
    ones = [axis - x.rank * d.chance(0.3) for axis, size in enumerate(x.shape) if size == 1]
    if ones and d.chance(0.6):
        return d.call("squeeze", x, d.choice([ones, [d.choice(ones)]]))
    return d.call("expand_dims", x, d.integer(-x.rank - 1, x.rank))


def strided_slice(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES, WITH_AXES)

    def entry(size: int) -> str:
        ends = [d.choice(["", d.integer(-size - 1, size + 1)]) for _ in range(2)]
        step = d.choice(["", "", ":2", ":-1", ":-2"])
        usual = [":", ":", "1:", ":-1", "::-1", "::2", f"{ends[0]}:{ends[1]}{step}"]
        return d.choice(usual + [str(d.integer(-size, size - 1))] * 2 if size else usual)

    count = d.integer(1, x.rank)
    if d.chance(0.3):
        entries = ["...", *map(entry, x.shape[-count:])]
    else:
        entries = list(map(entry, x.shape[:count]))
    if d.chance(0.15):
        entries.insert(d.integer(0, len(entries)), "None")
    return d.add(f"{x}[{', '.join(entries)}]")


def plain_slice(d: TensorFlowDraft) -> None:
    x = d.operand(ALL_TYPES, WITH_AXES)
    starts = [d.integer(0, size // 2) for size in x.shape]
    sizes = [d.choice([-1, d.integer(min(n - at, 1), n - at)]) for n, at in zip(x.shape, starts)]
    d.call("slice", x, d.argument(starts), d.argument(sizes))


def join(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES)
    if not x.rank or d.chance(0.35):
        others = [d.shaped(x.shape, x.dtype) for _ in range(d.integer(0, 2))]
        return d.call("stack", [x, *others], d.integer(-x.rank - 1, x.rank))
    axis, parts = d.axis(x), [x]
    for _ in range(d.integer(1, 2)):
        shape = x.shape
        shape[axis] = d.choice([shape[axis], d.size()])
        parts.insert(d.integer(0, len(parts)), d.shaped(shape, x.dtype))
    return d.call("concat", parts, axis)


def split(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES, WITH_AXES)
    axis = d.axis(x)
    size = x.shape[axis]
    first = d.integer(0, size)
    if 0 < size <= 4 and d.chance(0.3):
        return d.call("unstack", x, size, axis)
    parts = d.choice([2, 3, size or 1, [first, size - first], [first, -1]])
    return d.call("split", x, parts, axis)


def repeat(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES, WITH_AXES)
    if d.chance(0.5):
        return d.call("tile", x, d.argument([d.choice([1, 1, 2, 3]) for _ in x.shape]))
    shape = d.shape(d.integer(0, 1)) + [d.size() if n == 1 else n for n in x.shape]
    return d.call("broadcast_to", x, d.argument(shape))


def reverse_or_roll(d: TensorFlowDraft) -> None:
    x = d.operand(ALL_TYPES, WITH_AXES)
    if d.chance(0.6):
        d.call("reverse", x, d.axes(x))
    else:
        d.call("roll", x, d.argument(d.integer(-9, 9)), d.axis(x))


def pad(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(REALS, WITH_AXES)
    amounts = d.argument([[d.choice([0, 0, 1, 2]), d.choice([0, 1])] for _ in x.shape])
    if d.chance(0.3):
        return d.call("pad", x, amounts, d.choice(["REFLECT", "SYMMETRIC"]))
    return d.call("pad", x, amounts, constant_values=d.choice([0, d.shaped([], x.dtype)]))


def gather(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(ALL_TYPES, WITH_AXES)
    axis = d.integer(0, x.rank - 1)
    batch = d.integer(0, axis) if d.chance(0.3) else 0
    indices = d.indices(x.shape[:batch] + d.shape(d.integer(0, 2)), x.shape[axis])
    return d.call("gather", x, indices, axis=axis, batch_dims=batch)


def by_coordinates(d: TensorFlowDraft) -> None:
    x = d.operand(REALS, WITH_AXES)
    depth, count = d.integer(1, x.rank), d.size()
    indices = d.indices([count, depth], min(x.shape[:depth]))
    if d.chance(0.5):
        d.call("gather_nd", x, indices)
        return
    # Which of two updates of one place stays is not defined.
    is_unique = len(np.unique(indices.array, axis=0)) == count
    how = d.choice(["add", "max", "sub"] + ["update"] * 3 * is_unique)
    d.call(f"tensor_scatter_nd_{how}", x, indices, d.shaped([count, *x.shape[depth:]], x.dtype))


def by_mask(d: TensorFlowDraft) -> None:
    """The size of the result depends on values."""
    x = d.operand(REALS, WITH_AXES)
    if x.rank == 1 and d.chance(0.4):
        d.call_several("unique", x)
    elif d.chance(0.4):
        d.call("where", condition(d, x))
    else:
        d.call("boolean_mask", x, d.shaped(x.shape[: d.integer(1, x.rank)], np.dtype(bool)))


def one_hot(d: TensorFlowDraft) -> None:
    depth = d.integer(1, 5)
    indices = d.indices(d.shape(d.integer(0, 2)), depth + 1, lowest=-1)
    axis = d.choice([-1, d.integer(0, indices.rank)])
    d.call("one_hot", indices, depth, axis=axis, dtype=d.dtype(REALS).name)


def matrix_part(d: TensorFlowDraft) -> None:
    x = d.operand(REALS, (2, 3, 4))
    if d.chance(0.6):
        d.call("linalg.band_part", x, d.integer(-1, 1), d.integer(-1, 1))
    else:
        d.call(d.choice(["linalg.diag", "linalg.diag_part"]), x)


def from_size(d: TensorFlowDraft) -> None:
    """Arithmetic on a size, which the converter does on symbols."""
    x = d.operand(REALS, WITH_AXES)
    size = d.add(f"tf.shape({x})[{d.axis(x)}]")
    for _ in range(d.integer(0, 2)):
        function = d.choice(["add", "subtract", "multiply", "math.floordiv", "math.floormod"])
        size = d.call(d.usually(function, "maximum", "minimum"), size, d.choice([1, 2, 3, -2]))
    uses = [
        f"tf.range({size})",
        f"tf.fill([{size}, 2], {d.shaped([], x.dtype)})",
        f"{x}[:{size}]",
        f"tf.gather({x}, tf.range({d.integer(0, 1)}, {size}, {d.integer(1, 2)}))",
        f"tf.gather({x}, tf.range({size}, -1, -1))",
        f"{x}[..., {size}:]",
        f"tf.reshape({x}, [{size}, -1])",
        f"tf.tile({x}, [{size}{', 1' * (x.rank - 1)}])",
        f"tf.pad({x}, [[0, {size}]{', [0, 0]' * (x.rank - 1)}])",
        f"tf.cast({size}, {x.dtype.name!r})",
    ]
    d.add(d.choice(uses))


def by_counts(d: TensorFlowDraft) -> None:
    x = d.operand(REALS, (2, 3))
    counts = d.indices(x.shape[:1], x.shape[1] + 1)
    forms = [
        f"tf.reverse_sequence({x}, {counts}, 1, 0)",
        f"tf.repeat({x}, {counts}, 0)",
        f"tf.sequence_mask({counts}, tf.shape({x})[1], {x.dtype.name!r})",
        f"tf.scatter_nd({counts}[:, None], {x}, {[x.shape[1] + 1, *x.shape[1:]]})",
        f"tf.searchsorted(tf.sort({x}), {x}, {d.choice(['left', 'right'])!r})",
    ]
    d.add(d.choice(forms))


GROWERS = {
    by_counts: 1.2,
    reshape: 4,
    transpose: 4,
    expand_or_squeeze: 3,
    strided_slice: 4,
    plain_slice: 1,
    join: 3,
    split: 2,
    repeat: 2,
    reverse_or_roll: 1.2,
    pad: 2,
    gather: 2.5,
    by_coordinates: 1.5,
    by_mask: 1,
    one_hot: 0.7,
    matrix_part: 0.7,
    from_size: 2,
}
