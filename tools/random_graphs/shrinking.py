"""Makes a failing graph smaller, for as long as it fails in the same way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from random_graphs.comparison import run_steps
from random_graphs.direction import Direction, Rejected
from random_graphs.program import Array, Input, Program, is_inexact
from random_graphs.trial import try_program
from random_graphs.verdicts import Outcome, Verdict

MOST_TRIALS = 120

Values = Mapping[str, Array]


def with_one_output(program: Program, values: Values) -> Iterator[Program]:
    """The earliest first, as the first value that fails is nearest to the fault."""
    for step in program.steps:
        for name in step.results:
            if program.outputs != (name,):
                yield replace(program, outputs=(name,))


def with_an_output_less(program: Program, values: Values) -> Iterator[Program]:
    if len(program.outputs) > 1:
        for name in program.outputs:
            yield replace(program, outputs=tuple(y for y in program.outputs if y != name))


def with_a_result_fed(program: Program, values: Values) -> Iterator[Program]:
    """The latest first, as that drops the most steps."""
    has_free_sizes = any(port.free_axes for port in program.inputs.values())
    for step in reversed(program.steps):
        for name in step.results:
            if name in program.outputs or not any(name in s.operands for s in program.steps):
                continue
            fed = f"x{name[1:]}"
            steps = tuple(other.reading(name, fed) for other in program.steps)
            axes = frozenset(range(values[name].ndim) if has_free_sizes else ())
            inputs = {**program.inputs, fed: Input(values[name], axes)}
            yield replace(program, inputs=inputs, steps=steps)


def with_a_step_skipped(program: Program, values: Values) -> Iterator[Program]:
    for step in program.steps:
        name, *others = step.results
        if others or name in program.outputs:
            continue
        for operand in step.operands[:1]:
            if values[operand].dtype == values[name].dtype:
                yield replace(program, steps=tuple(s.reading(name, operand) for s in program.steps))


def with_fixed_sizes(program: Program, values: Values) -> Iterator[Program]:
    for name, port in program.inputs.items():
        if port.free_axes:
            yield replace(program, inputs={**program.inputs, name: Input(port.array)})


def with_arrays(program: Program, change: Callable[[Array], Array]) -> Program:
    return replace(
        program,
        inputs={name: replace(x, array=change(x.array)) for name, x in program.inputs.items()},
        constants={name: change(array) for name, array in program.constants.items()},
    )


def with_shorter_axes(program: Program, values: Values) -> Iterator[Program]:
    """All axes of one size are cut together, as they most often must match."""
    sizes = {size for port in program.inputs.values() for size in port.array.shape if size > 2}
    for size in sorted(sizes, reverse=True):
        for kept in (slice(2), slice(-2, None), slice(size // 2 + 1)):

            def cut(array: Array, size: int = size, kept: slice = kept) -> Array:
                index = tuple(kept if n == size else slice(None) for n in array.shape)
                return np.asarray(array[index], array.dtype)

            yield with_arrays(program, cut)


def with_fewer_digits(program: Program, values: Values) -> Iterator[Program]:
    def rounded(array: Array) -> Array:
        if array.dtype.kind != "f":
            return array
        return np.array([float(f"{x:.3g}") for x in array.flat], array.dtype).reshape(array.shape)

    arrays = [*program.feeds.values(), *program.constants.values()]
    if any(not np.array_equal(array, rounded(array)) for array in arrays):
        yield with_arrays(program, rounded)


class Shrinker:
    def __init__(self, direction: Direction, program: Program, outcome: Outcome) -> None:
        self.program = program
        self.outcome = outcome
        self._direction = direction
        self._values = run_steps(direction, program)
        self._trials = 0

    def shrink(self) -> None:
        if self.outcome.output:
            self._take(replace(self.program, outputs=(self.outcome.output,)).pruned())
        if not self._take_first(with_one_output):
            while self._take_first(with_an_output_less):
                pass
        for edit in (
            with_fixed_sizes,
            with_a_result_fed,
            with_a_step_skipped,
            self._with_plainer_settings,
            with_fixed_sizes,
            with_shorter_axes,
            with_fewer_digits,
        ):
            while self._take_first(edit):
                pass

    def _with_plainer_settings(self, program: Program, values: Values) -> Iterator[Program]:
        for settings in self._direction.plainer_settings(program.settings):
            yield replace(program, settings=settings)

    def _take_first(self, edit: Callable[[Program, Values], Iterator[Program]]) -> bool:
        return any(self._take(edited.pruned()) for edited in edit(self.program, self._values))

    def _take(self, program: Program) -> bool:
        if self._trials == MOST_TRIALS:
            return False
        try:
            values = run_steps(self._direction, program)
        except Rejected:
            return False
        ports = [values[name] for name in (*program.inputs, *program.outputs)]
        if not all(map(self._direction.can_be_port, ports)):
            return False
        if not all(np.isfinite(y).all() for y in values.values() if is_inexact(y.dtype)):
            return False
        self._trials += 1
        outcome = try_program(self._direction, program)
        if outcome.verdict is not self.outcome.verdict:
            return False
        # A wrong value changes its type on the way, but another message is another fault.
        if outcome.verdict is not Verdict.WRONG and outcome.reason != self.outcome.reason:
            return False
        self.program, self.outcome, self._values = program, outcome, values
        return True
