"""A graph as lines of Python, which can be run one at a time, edited, and printed as a test."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Inputs are x0, x1, ..., constants c2, ..., and the results of steps t3, ...
VALUE_NAME = re.compile(r"\b[xct]\d+\b")


@dataclass(frozen=True)
class Step:
    """`results = code`. With several results, the code gives a sequence."""

    results: tuple[str, ...]
    code: str

    @property
    def operands(self) -> list[str]:
        return list(dict.fromkeys(VALUE_NAME.findall(self.code)))

    def reading(self, old: str, new: str) -> Step:
        return Step(self.results, re.sub(rf"\b{old}\b", new, self.code))

    def __str__(self) -> str:
        return f"{', '.join(self.results)} = {self.code}"


@dataclass(frozen=True)
class Input:
    array: Array
    free_axes: frozenset[int] = frozenset()
    # Without a rank, all axes are among the free ones.
    has_rank: bool = True

    @property
    def declared_shape(self) -> list[int | None]:
        return [None if i in self.free_axes else n for i, n in enumerate(self.array.shape)]


@dataclass(frozen=True)
class Program:
    inputs: Mapping[str, Input]
    constants: Mapping[str, Array]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    # What the direction drew besides the graph, such as an opset.
    settings: Mapping[str, Any]

    @property
    def feeds(self) -> dict[str, Array]:
        return {name: port.array for name, port in self.inputs.items()}

    def pruned(self) -> Program:
        """Without what no output needs."""
        needed = set(self.outputs)
        steps = []
        for step in reversed(self.steps):
            if needed.intersection(step.results):
                needed.update(step.operands)
                steps.append(step)
        return replace(
            self,
            inputs={name: port for name, port in self.inputs.items() if name in needed},
            constants={name: array for name, array in self.constants.items() if name in needed},
            steps=tuple(reversed(steps)),
        )


def is_inexact(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fc" or dtype.name == "bfloat16"


def array_code(array: Array) -> str:
    """An expression that gives exactly this array."""
    dtype = {"object": "object", "bool": "bool", "bfloat16": "'bfloat16'"}.get(
        array.dtype.name, f"np.{array.dtype.name}"
    )
    if array.size == 0:
        return f"np.zeros({list(array.shape)}, {dtype})"
    if array.dtype.kind == "f":
        # The shortest digits that tell the values of this type apart.
        array = np.array([float(str(x)) for x in array.flat]).reshape(array.shape)
    return f"np.array({array.tolist()}, {dtype})"


def indented(lines: Iterable[object], levels: int = 1) -> str:
    return "".join(f"{'    ' * levels}{line}\n" for line in lines)
