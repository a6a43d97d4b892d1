"""A graph while it is drawn. Each step runs at once, so the next can see its shape and values."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from random_graphs.arrays import random_array
from random_graphs.direction import Direction, Rejected
from random_graphs.program import Array, Input, Program, Step, is_inexact

FEWEST_STEPS, MOST_STEPS = 5, 30
MOST_ELEMENTS = 4096
MOST_AXES = 6

Choice = TypeVar("Choice")


@dataclass(frozen=True, eq=False)
class Value:
    """Prints as its name, so that an f-string spells a step."""

    name: str
    array: Array

    @property
    def shape(self) -> list[int]:
        return list(self.array.shape)

    @property
    def rank(self) -> int:
        return self.array.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.array.dtype

    def __repr__(self) -> str:
        return self.name


class Draft:
    def __init__(self, direction: Direction, random: np.random.Generator) -> None:
        self.random = random
        self._direction = direction
        self._values: list[Value] = []
        self._steps: list[Step] = []
        self._free_axes: dict[str, frozenset[int]] = {}
        self._share_of_free_axes = self.choice([0, 0, 0.4, 1])
        self._share_of_empty_axes = self.choice([0] * 7 + [0.15])

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def choice(self, options: Sequence[Choice]) -> Choice:
        if not options:
            raise Rejected("nothing to choose from")
        return options[int(self.random.integers(len(options)))]

    def weighted(self, weights: Mapping[Choice, float]) -> Choice:
        shares = np.array(list(weights.values()), float)
        return list(weights)[int(self.random.choice(len(shares), p=shares / shares.sum()))]

    def integer(self, lowest: int, highest: int) -> int:
        return self.choice(range(lowest, highest + 1))

    def size(self) -> int:
        if self.chance(self._share_of_empty_axes):
            return 0
        # Kernels have other code for long rows.
        return self.choice([1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 8] if self.chance(0.97) else [17, 40])

    def shape(self, rank: int) -> list[int]:
        return [self.size() for _ in range(rank)]

    def array(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        return random_array(self.random, shape, np.dtype(dtype))

    def input(self, array: ArrayLike, may_be_free: bool = True) -> Value:
        array = np.asarray(array)
        if not self._direction.can_be_port(array):
            return self.constant(array)
        value = self._new("x", array)
        free = [axis for axis in range(value.rank) if self.chance(self._share_of_free_axes)]
        self._free_axes[value.name] = frozenset(free if may_be_free else ())
        return value

    def constant(self, array: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        return self._new("c", np.asarray(array).astype(dtype) if dtype else np.asarray(array))

    def existing(self, fits: Callable[[Value], bool]) -> Value | None:
        """An input or a result. The later ones are likelier, which makes chains."""
        for value in reversed(self._values):
            if not value.name.startswith("c") and fits(value) and self.chance(0.6):
                return value
        return None

    def add(self, code: str) -> Value:
        return self.add_several(code)[0]

    def add_several(self, code: str) -> list[Value]:
        step = Step((), code)
        operands = {name: self._values[int(name[1:])].array for name in step.operands}
        arrays = self._direction.evaluate(step, operands)
        if any(is_inexact(array.dtype) and not np.isfinite(array).all() for array in arrays):
            raise Rejected("a result is not finite")
        results = [self._new("t", array) for array in arrays]
        self._steps.append(Step(tuple(value.name for value in results), code))
        return results

    def grow(
        self, growers: Mapping[Callable[[Any], object], float], settings: Mapping[str, Any]
    ) -> Program:
        """Calls growers by their weights. What one has added is undone if it raises `Rejected`."""
        wanted = self.integer(FEWEST_STEPS, MOST_STEPS)
        while True:
            self._attempt(self.weighted(growers))
            if len(self._steps) >= wanted:
                program = self._program(settings)
                if len(program.steps) >= FEWEST_STEPS:
                    return program
                self._undo(0, 0)

    def _attempt(self, grower: Callable[[Any], object]) -> None:
        values, steps = len(self._values), len(self._steps)
        try:
            grower(self)
        except Rejected:
            self._undo(values, steps)
        if len(self._steps) > MOST_STEPS:
            self._undo(values, steps)

    def _undo(self, values: int, steps: int) -> None:
        del self._values[values:], self._steps[steps:]

    def _new(self, prefix: str, array: Array) -> Value:
        if array.size > MOST_ELEMENTS or array.ndim > MOST_AXES:
            raise Rejected("too large")
        self._values.append(Value(f"{prefix}{len(self._values)}", array))
        return self._values[-1]

    def _program(self, settings: Mapping[str, Any]) -> Program:
        """The outputs are the results that nothing reads, and a few that something does."""
        read = {name for step in self._steps for name in step.operands}
        share_of_inner_outputs = self.choice([0, 0.05, 0.2])
        x, c, t = ([v for v in self._values if v.name[0] == prefix] for prefix in "xct")
        outputs = [v for v in t if v.name not in read or self.chance(share_of_inner_outputs)]
        return Program(
            {value.name: Input(value.array, self._free_axes[value.name]) for value in x},
            {value.name: value.array for value in c},
            tuple(self._steps),
            tuple(value.name for value in outputs if self._direction.can_be_port(value.array)),
            settings,
        ).pruned()
