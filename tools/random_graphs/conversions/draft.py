"""What the growers of TensorFlow graphs share: operands, their partners, and near misses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike

from random_graphs.direction import Direction, Rejected
from random_graphs.draft import Choice, Draft, Value

# Element types by how often they are drawn.
Types = dict[np.dtype[Any], float]


def types(**weights: float) -> Types:
    return {
        np.dtype({"bfloat16": ml_dtypes.bfloat16, "string": object}.get(name, name)): weight
        for name, weight in weights.items()
    }


FLOATS = types(float32=12, float64=4, float16=2.5, bfloat16=0.3)
SIGNED = types(int32=3, int64=3, int16=0.5, int8=0.5)
INTEGERS = SIGNED | types(uint8=1, uint16=0.3, uint32=0.4, uint64=0.4)
COMPLEX = types(complex64=0.5, complex128=0.2)
BOOLS = types(bool=1.5)
REALS = FLOATS | INTEGERS
NUMBERS = REALS | COMPLEX
ALL_TYPES = NUMBERS | BOOLS | types(string=0.5)


class TensorFlowDraft(Draft):
    def __init__(self, direction: Direction, random: np.random.Generator) -> None:
        super().__init__(direction, random)
        self._usual_type = self.weighted(REALS)
        self._share_of_misses = self.choice([0.03, 0.1, 0.25])

    def usually(self, usual: Choice, *near_misses: Choice) -> Choice:
        return self.choice(near_misses) if self.chance(self._share_of_misses) else usual

    def constant_or_input(self, array: ArrayLike) -> Value:
        return self.constant(array) if self.chance(0.5) else self.input(array)

    def dtype(self, allowed: Types) -> np.dtype[Any]:
        if self._usual_type in allowed and self.chance(0.75):
            return self._usual_type
        return self.weighted(allowed)

    def operand(self, allowed: Types, ranks: Sequence[int] = (0, 1, 2, 2, 2, 3, 3, 4, 5)) -> Value:
        found = self.existing(lambda value: value.dtype in allowed and value.rank in ranks)
        if found and self.chance(0.85):
            return found
        array = self.array(self.shape(self.choice(ranks)), self.dtype(allowed))
        return self.constant(array) if self.chance(0.04) else self.input(array)

    def image(self, allowed: Types = FLOATS, rank: int = 4) -> Value:
        """An operand that is wide enough for most windows."""
        found = self.existing(lambda value: value.dtype in allowed and value.rank == rank)
        if found and min(found.shape[1:-1]) > 1:
            return found
        sizes = [self.integer(2, 7 if rank < 5 else 4) for _ in range(rank - 2)]
        channels = self.choice([1, 2, 3, 4, 4, 8, 16])
        return self.input(self.array([min(self.size(), 2), *sizes, channels], self.dtype(allowed)))

    def shaped(self, shape: Sequence[int], dtype: np.dtype[Any], constant: float = 0.4) -> Value:
        """Any value of this shape and type; `constant` is the chance that it is one."""
        if self.chance(constant):
            return self.constant(self.array(shape, dtype))
        found = self.existing(lambda value: value.dtype == dtype and value.shape == list(shape))
        return found or self.input(self.array(shape, dtype))

    def weights(self, shape: Sequence[int], like: Value) -> Value:
        """Most often a constant of the size that training gives."""
        if like.dtype not in FLOATS or self.chance(0.15):
            return self.shaped(shape, like.dtype, constant=0.5)
        return self.constant(self.random.standard_normal(shape), like.dtype)

    def broadcast_shape(self, x: Value) -> list[int]:
        """A shape that broadcasts with that of `x`, and may widen it."""
        shape = x.shape[self.integer(0, x.rank) :] if self.chance(0.5) else x.shape
        if self.chance(0.4):
            shape = [1 if self.chance(0.5) else size for size in shape]
        if self.chance(0.15):
            shape = [self.size() if n == 1 else n for n in x.shape]
        return [self.choice([1, 1, 2]), *x.shape] if self.chance(0.05) else shape

    def partner(self, x: Value, constant: float = 0.4) -> Value:
        return self.shaped(self.broadcast_shape(x), x.dtype, constant)

    def per_channel(self, x: Value) -> Value:
        """Weights along the last axis, or nearly so."""
        along_another = x.shape[self.axis(x) :][:1] + [1] * self.integer(1, 2)
        usual = self.choice([x.shape[-1:]] * 3 + [[1] * (x.rank - 1) + x.shape[-1:], []])
        return self.weights(self.usually(usual, along_another, self.broadcast_shape(x)), x)

    def number(self, x: Value, usual: float, *near_misses: float) -> Value:
        """A constant of the type of `x`. A near miss has another value, more axes, or is fed."""
        shape: list[int] = self.usually([], [1], [1] * x.rank, [1] * (x.rank + 1), x.shape[-1:])
        array = np.full(shape, self.usually(usual, *(near_misses or [usual]))).astype(x.dtype)
        return self.input(array) if self.usually(False, False, True) else self.constant(array)

    def axis(self, x: Value) -> int:
        return self.integer(-x.rank, x.rank - 1)

    def axes(self, x: Value) -> list[int]:
        chosen = self.permutation(x.rank)[: self.integer(min(x.rank, 1), x.rank)]
        return [axis - x.rank * self.chance(0.4) for axis in chosen]

    def permutation(self, count: int) -> list[int]:
        return [int(i) for i in self.random.permutation(count)]

    def indices(self, shape: Sequence[int], limit: int, lowest: int = 0) -> Value:
        if limit <= lowest and 0 not in shape:
            raise Rejected("no index is valid")
        array = self.random.integers(lowest, max(limit, lowest + 1), shape)
        return self.constant_or_input(array.astype(self.choice(["i4", "i8"])))

    def argument(self, numbers: object) -> object:
        """Whole numbers that are most often written in place, and else are fed."""
        if self.chance(0.92):
            return numbers
        return self.input(np.array(numbers, np.int32), may_be_free=self.chance(0.2))

    def call(self, function: str, *arguments: object, **options: object) -> Value:
        return self.call_several(function, *arguments, **options)[0]

    def call_several(self, function: str, *arguments: object, **options: object) -> list[Value]:
        spelled = [*map(repr, arguments), *(f"{key}={x!r}" for key, x in options.items())]
        return self.add_several(f"tf.{function}({', '.join(spelled)})")

    def either_way(self, function: str, a: Value, b: Value) -> Value:
        return self.call(function, *self.choice([(a, b), (a, b), (b, a)]))

    def plus(self, a: Value, b: Value) -> Value:
        return self.either_way("add", a, b)

    def times(self, a: Value, b: Value) -> Value:
        return self.either_way("multiply", a, b)

    def cast(self, x: Value, dtype: np.dtype[Any]) -> Value:
        if dtype.kind in "iu" and x.dtype in FLOATS | COMPLEX:
            whole, limits = np.trunc(x.array.astype(complex).real), np.iinfo(dtype)
            if ((whole < limits.min) | (whole >= float(limits.max))).any():
                raise Rejected("TensorFlow promises nothing for a float outside an integer's range")
        return self.call("cast", x, dtype.name)
