"""Tells a wrong result from rounding, element by element.

The graph is run again and again in the source's kernels, with an error of a few units in the last
place put into every step that rounds. An element may differ by a small multiple of how far those
runs move it. So the tolerance is tight where the graph is well-conditioned: a value of 1e-20 keeps
its leading digits, float64 keeps about 14, and what no rounding feeds must be equal.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np

from random_graphs.direction import Direction, Rejected, Rounding
from random_graphs.program import Array, Program, is_inexact
from random_graphs.verdicts import Outcome, Verdict

NOISY_RUNS = 48
MARGIN = 4
# The largest error that is put into a step, in units of the type's epsilon.
NOISE = 8
NOISE_OF_16_BITS = 2
# Rounding that moves an output by more than this share of its size leaves nothing to compare.
ILL_CONDITIONED = 1e-2
ILL_CONDITIONED_IN_16_BITS = 1e-1


def widened(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def limits_of(array: Array) -> Any:
    return ml_dtypes.finfo(array.dtype)  # type: ignore[no-untyped-call]


def noise_of(array: Array) -> float:
    return float(limits_of(array).eps) * (NOISE_OF_16_BITS if array.itemsize == 2 else NOISE)


def underflow_of(array: Array) -> float:
    """Kernels may take subnormal numbers for 0, but those of float16 are normal as they compute."""
    limits = limits_of(array)
    return float(limits.smallest_subnormal if array.dtype == np.float16 else limits.tiny)


def with_error(array: Array, sizes: Array, random: np.random.Generator) -> Array:
    exact = widened(array)
    noisy: Array = exact + sizes * random.uniform(-1, 1, array.shape)
    if array.dtype.kind == "c":
        noisy = noisy + 1j * sizes * random.uniform(-1, 1, array.shape)
    else:
        # A Tanh above 1 or a negative Exp is no matter of rounding: a NaN can follow.
        # In half of the runs it bounces off the bound, or the largest of several 1s would stay 1.
        bounded = np.clip(noisy, -1, 1)
        bounded = bounded + (bounded - noisy) * random.integers(2)
        noisy = np.where(np.abs(exact) <= 1, bounded, noisy)
        noisy = np.where((exact < 0) == (noisy < 0), noisy, 0)
    return np.asarray(noisy).astype(array.dtype)


def noisy_operand(array: Array, random: np.random.Generator) -> Array:
    if not is_inexact(array.dtype):
        return array
    exact = widened(array)
    # Small whole numbers stay, as the exponent of a negative number must.
    stays = (np.abs(exact) <= 8) & (exact == np.round(exact))
    return with_error(array, np.where(stays, 0, np.abs(exact) * noise_of(array)), random)


def noisy_result(array: Array, rounding: Rounding, random: np.random.Generator) -> Array:
    if not is_inexact(array.dtype):
        return array
    sizes = np.abs(widened(array))
    if rounding is Rounding.OF_ONE:
        sizes = np.maximum(sizes, 1)
    elif rounding is Rounding.OF_LARGEST:
        sizes = np.full(array.shape, sizes.max(initial=0))
    return with_error(array, sizes * noise_of(array) + 2 * underflow_of(array), random)


def run_steps(
    direction: Direction, program: Program, noise: np.random.Generator | None = None
) -> dict[str, Array]:
    """Every value of the graph, from the source's kernels."""
    values = {**program.feeds, **program.constants}
    for step in program.steps:
        operands = {name: values[name] for name in step.operands}
        rounding = direction.rounding(step)
        if noise is None or rounding is Rounding.NONE:
            results = direction.evaluate(step, operands)
        else:
            operands = {name: noisy_operand(array, noise) for name, array in operands.items()}
            results = [noisy_result(y, rounding, noise) for y in direction.evaluate(step, operands)]
        values.update(zip(step.results, results))
    return values


def distance(got: Array, want: Array) -> Array:
    """Infinite between unequal integers, and between a number and what is none."""
    if not is_inexact(want.dtype):
        return np.where(got == want, 0, np.inf)
    got, want = widened(got), widened(want)
    same = (got == want) | np.isnan(got) & np.isnan(want)
    return np.where(same, 0, np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf))


class Comparison:
    """Noisy runs are made only until they explain a difference, which most often takes one."""

    def __init__(self, direction: Direction, program: Program, values: Mapping[str, Array]) -> None:
        self._direction = direction
        self._program = program
        self._exact = {name: values[name] for name in program.outputs}
        self.outputs = list(self._exact.values())
        self._spread = {name: np.zeros(array.shape) for name, array in self._exact.items()}
        self._unsteady_shapes: set[str] = set()
        self._noise = np.random.default_rng(0)
        self._runs = 0

    def judge(self, results: Sequence[Array], expected: Sequence[Array]) -> Outcome:
        if len(results) != len(expected):
            return Outcome(Verdict.WRONG, "the number of outputs")
        with np.errstate(all="ignore"):
            outcomes = list(map(self._judge_output, self._program.outputs, results, expected))
        return max(outcomes, key=lambda outcome: outcome.verdict.harm)

    def _judge_output(self, name: str, got: Array, want: Array) -> Outcome:
        if got.dtype != want.dtype:
            return Outcome(Verdict.WRONG, "a type", f"{name} is {got.dtype}, not {want.dtype}")
        while not self._explains(name, got, want):
            if name in self._unsteady_shapes:
                return Outcome(Verdict.SET_ASIDE, "rounding decides a shape")
            if self._runs == NOISY_RUNS:
                return replace(self._describe(name, got, want), output=name)
            self._run_with_noise()
        share = ILL_CONDITIONED_IN_16_BITS if want.itemsize == 2 else ILL_CONDITIONED
        size = np.abs(widened(want)).max(initial=0) if is_inexact(want.dtype) else 0
        if distance(got, want).max(initial=0) > share * size:
            return Outcome(
                Verdict.SET_ASIDE, "ill-conditioned: rounding explains a large difference"
            )
        return Outcome(Verdict.RIGHT)

    def _explains(self, name: str, got: Array, want: Array) -> bool:
        if got.shape != want.shape:
            return False
        # Run step by step, a loop without iterations knows less of its shape.
        if want.shape != self._exact[name].shape:
            return not distance(got, want).any()
        return bool((distance(got, want) <= MARGIN * self._spread[name]).all())

    def _run_with_noise(self) -> None:
        self._runs += 1
        try:
            values = run_steps(self._direction, self._program, self._noise)
        except Rejected:
            self._unsteady_shapes.update(self._exact)
            return
        for name, exact in self._exact.items():
            if values[name].shape == exact.shape:
                self._spread[name] = np.maximum(self._spread[name], distance(values[name], exact))
            else:
                self._unsteady_shapes.add(name)

    def _describe(self, name: str, got: Array, want: Array) -> Outcome:
        if not got.shape == want.shape == self._exact[name].shape:
            return Outcome(Verdict.WRONG, "a shape", f"{name} is {got.shape}, not {want.shape}")
        allowed = MARGIN * self._spread[name]
        beyond = np.where(distance(got, want) > allowed, distance(got, want), 0)
        at = np.unravel_index(beyond.argmax(), want.shape)
        detail = (
            f"{name}{list(map(int, at))} is {got[at]!s}, not {want[at]!s} ± {allowed[at]:.2g}; "
            f"{np.count_nonzero(beyond)} of {want.size} differ"
        )
        return Outcome(Verdict.WRONG, f"values of {want.dtype}", detail)
