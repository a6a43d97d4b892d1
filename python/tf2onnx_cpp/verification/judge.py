"""Decides which differences are faults, and which come from random ops or from rounding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .comparison import (
    MISMATCH,
    PRECISIONS,
    RANDOM,
    ROUNDING,
    Difference,
    Tolerance,
    compare,
    kind_of,
    worst_of,
)
from .levels import within_range
from .plan import Levels, Plan, Value
from .runner import Array, Arrays, Rejected

Run = Callable[[Arrays], Arrays]

# A result with few possible values may repeat by chance.
REPEATS = 12
NOISY_PAIRS = 2
# How much further than the reference's own noise an error may go.
NOISE_MARGIN = 4


def shifted(array: Array, shift: Array, noise: float, levels: Levels | None) -> Array:
    """Less than a level would be rounded away, so a third of the quantized values move by one."""
    if levels is None:
        return np.asarray(array * (1 + noise * shift), array.dtype)
    steps = np.clip(np.rint(shift / 2), -1, 1)
    if kind_of(array) == "float":
        return np.asarray(array + steps * levels.scale, array.dtype)
    return within_range(array + steps, array.dtype.name)


def noisy_copies(inputs: Arrays, noise: float, levels: dict[str, Levels]) -> Iterator[Arrays]:
    """Adds noise to the inputs, once with each sign, so that one copy crosses a near threshold."""
    generator = np.random.default_rng(0)
    reals = {name: a for name, a in inputs.items() if kind_of(a) == "float" or name in levels}
    for _ in range(NOISY_PAIRS if reals else 0):
        shifts = {name: generator.standard_normal(a.shape) for name, a in reals.items()}
        for sign in (1, -1):
            yield inputs | {
                name: shifted(array, sign * shifts[name], noise, levels.get(name))
                for name, array in reals.items()
            }


def explains(noise: Difference, error: Difference) -> bool:
    """Compares the total error too, or one element on a threshold would excuse all others."""
    if error.absolute_error is None or noise.absolute_error is None:
        return error.absolute_error == noise.absolute_error and noise.verdict == MISMATCH
    return (
        not error.has_stray_nan
        and error.absolute_error <= NOISE_MARGIN * noise.absolute_error
        and error.total_error <= NOISE_MARGIN * noise.total_error
    )


def tolerance_of(value: Value, plan: Plan) -> Tolerance:
    return Tolerance(PRECISIONS[value.precision], plan.rtol, plan.atol, value.levels)


class Judge:
    """Compares one group of values: the outputs, or the layers."""

    def __init__(self, plan: Plan, values: list[Value], candidate: Run, reference: Run | None):
        self.plan = plan
        self.candidate = candidate
        self.reference = reference
        self.tolerances = {value.name: tolerance_of(value, plan) for value in values}
        self.history: dict[str, list[Difference]] = defaultdict(list)

    def summary(self) -> dict[str, Difference]:
        return {
            name: worst_of(self.history[name]) for name in self.tolerances if self.history[name]
        }

    def add(self, inputs: Arrays, got: Arrays, expected: Arrays, excuses_rounding: bool) -> None:
        found = {
            name: compare(got[name], expected[name], tolerance)
            for name, tolerance in self.tolerances.items()
            if name in got and name in expected
        }
        suspects = {
            name
            for name, difference in found.items()
            if difference.verdict == MISMATCH and kind_of(got[name]) == kind_of(expected[name])
        }
        for name in self.random_among(suspects, inputs, got, expected):
            found[name] = Difference(RANDOM)
            suspects.remove(name)
        if self.plan.rtol is None and self.plan.atol is None:
            for name in self.within_noise(inputs, expected, {n: found[n] for n in suspects}):
                found[name] = replace(
                    found[name],
                    verdict=ROUNDING if excuses_rounding else MISMATCH,
                    note=f"{found[name].note}; rounding the inputs moves the source as much",
                )
        for name, difference in found.items():
            self.history[name].append(difference)

    def random_among(
        self, names: set[str], inputs: Arrays, got: Arrays, expected: Arrays
    ) -> set[str]:
        """The values that vary in both models. A dropout left on by mistake varies in only one."""
        if not self.plan.may_be_random:
            return set()
        varying = self.varying(self.candidate, inputs, {name: got[name] for name in names})
        names = {
            name for name in varying if varying[name] or got[name].shape == expected[name].shape
        }
        if self.reference is None or self.plan.has_fixed_draws:
            return names
        return set(self.varying(self.reference, inputs, {name: expected[name] for name in names}))

    def varying(self, run: Run, inputs: Arrays, earlier: Arrays) -> dict[str, bool]:
        """The values that change in further runs, each with whether its shape changes too."""
        changed: dict[str, bool] = {}
        for _ in range(REPEATS):
            pending = earlier.keys() - changed.keys()
            again = run(inputs) if pending else {}
            for name in pending & again.keys():
                if compare(again[name], earlier[name], self.tolerances[name]).verdict == MISMATCH:
                    changed[name] = again[name].shape != earlier[name].shape
        return changed

    def uncertain_levels(self, inputs: Arrays) -> dict[str, Levels]:
        """Where the reference is given the layers, both sides read the very same integers."""
        has_layers = any(layer.name in inputs for layer in self.plan.layers)
        return {
            value.name: value.levels
            for value in (*self.plan.inputs, *self.plan.layers)
            if value.levels and value.name in inputs
            if not has_layers or kind_of(inputs[value.name]) == "float"
        }

    def within_noise(
        self, inputs: Arrays, expected: Arrays, suspects: dict[str, Difference]
    ) -> set[str]:
        """The suspects that slightly noisy inputs move as far, as happens after a threshold."""
        explained: set[str] = set()
        if self.reference is None or not suspects:
            return explained
        noise = max(self.tolerances[name].precision.noise for name in suspects)
        for copy in noisy_copies(inputs, noise, self.uncertain_levels(inputs)):
            try:
                moved = self.reference(copy)
                # Run twice: a random source always moves, which would excuse any error.
                again = self.reference(copy) if self.plan.may_be_random else moved
            except Rejected:
                continue
            for name in suspects.keys() & moved.keys() & again.keys():
                tolerance = self.tolerances[name]
                is_steady = compare(again[name], moved[name], tolerance).verdict != MISMATCH
                if is_steady and explains(
                    compare(moved[name], expected[name], tolerance), suspects[name]
                ):
                    explained.add(name)
        return explained
