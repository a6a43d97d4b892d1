"""Draws operands, and spells a step as the graph's opset wants it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from numpy.typing import DTypeLike

from random_graphs.direction import Rejected
from random_graphs.draft import Draft, Value
from random_graphs.program import Array, is_inexact

FLOATS: list[DTypeLike] = [*[np.float32] * 12, np.float64, np.float64, np.float16, np.float16]
FLOATS += [ml_dtypes.bfloat16]
INTEGERS: list[DTypeLike] = [*[np.int32, np.int64] * 3, np.int8, np.uint8, np.int16, np.uint16]
INTEGERS += [np.uint32, np.uint64]
NUMBERS = FLOATS + INTEGERS
ALL_TYPES: list[DTypeLike] = [*NUMBERS, np.bool_, np.bool_, np.bool_, object]
NOT_IN_TFLITE = ("float64", "bfloat16", "uint64", "object")


def spelled(argument: object) -> str:
    if isinstance(argument, list):
        return f"ints({', '.join(str(int(number)) for number in argument)})"
    if isinstance(argument, np.ndarray):
        return f"np.array({argument.tolist()}, {argument.dtype.name!r})"
    return repr(argument)


class OnnxDraft(Draft):
    opset: int
    keeps_to_tflite: bool

    def dtype(self, dtypes: Sequence[DTypeLike]) -> np.dtype[Any]:
        known = [np.dtype(dtype) for dtype in dtypes]
        return self.choice(
            [
                dtype
                for dtype in known
                if not self.keeps_to_tflite or dtype.name not in NOT_IN_TFLITE
            ]
        )

    def array(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        array = super().array(shape, dtype)
        if array.dtype.kind != "O":
            return array
        return np.array([text.decode() for text in array.flat], object).reshape(shape)

    def tensor(
        self,
        dtypes: Sequence[DTypeLike] = FLOATS,
        ranks: Sequence[int] = (0, 1, 2, 2, 3, 3, 4, 4, 5, 6),
        fits: Callable[[Value], bool] = lambda x: True,
    ) -> Value:
        """A value of the graph so far, or a new input."""
        found = self.existing(lambda x: x.dtype in dtypes and x.rank in ranks and fits(x))
        x = found or self.input(self.array(self.shape(self.choice(ranks)), self.dtype(dtypes)))
        self.require(fits(x))
        return x

    def operand(self, shape: Sequence[int], dtype: DTypeLike, constant: float = 0.5) -> Value:
        if self.chance(constant):
            return self.constant(self.array(shape, dtype))
        found = self.existing(lambda x: x.shape == list(shape) and x.dtype == dtype)
        return found or self.input(self.array(shape, dtype))

    def given(self, array: Array) -> Value:
        return self.constant(array) if self.chance(0.6) else self.input(array)

    def weights(self, shape: Sequence[int], like: Value) -> Value:
        if not is_inexact(like.dtype):
            return self.operand(shape, like.dtype)
        array = np.asarray(self.random.standard_normal(shape) / 2).astype(like.dtype)
        return self.constant(array)

    def partner(self, x: Value, dtype: DTypeLike | None = None) -> Value:
        """An operand that broadcasts with x, and now and then has more axes."""
        shape = x.shape
        if self.chance(0.6):
            shape = [1 if self.chance(0.4) else n for n in shape[self.integer(0, x.rank) :]]
        if self.chance(0.1):
            shape = [self.size(), *[1] * (x.rank - len(shape)), *shape]
        return self.operand(shape, dtype or x.dtype)

    def number(self, number: float, like: Value) -> Value:
        return self.constant(number, like.dtype)

    def axis(self, rank: int) -> int:
        return self.integer(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank: int) -> list[int]:
        axes = self.random.permutation(rank)[: self.integer(1, rank)]
        return [int(axis) - rank * (self.opset >= 11 and self.chance(0.3)) for axis in axes]

    def flag(self) -> int:
        return self.integer(0, 1)

    def require(self, condition: object) -> None:
        if not condition:
            raise Rejected("ONNX does not define the result")

    def op(self, op: str, *inputs: object, **arguments: object) -> Value:
        return self.several(op, 1, *inputs, **arguments)[0]

    def several(self, op: str, count: int, *inputs: object, **arguments: object) -> list[Value]:
        """A keyword becomes an attribute or an input, as the opset has it. None is left out."""
        if not onnx.defs.has(op, self.opset):
            raise Rejected("the opset has no such op")
        schema = onnx.defs.get_schema(op, self.opset)
        given = list(inputs)
        for parameter in schema.inputs[len(inputs) :]:
            given.append(arguments.pop(parameter.name, None))
        while given and given[-1] is None:
            given.pop()
        parts = [f'"{op}"', *map(spelled, given), *([f"outputs={count}"] if count > 1 else [])]
        parts += [f"{name}={value!r}" for name, value in arguments.items() if value is not None]
        return self.add_several(f"g.add({', '.join(parts)})")
