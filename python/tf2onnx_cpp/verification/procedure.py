"""Runs both sides on each sample, and decides which differences count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from . import samples as sampling
from .comparison import (
    MISMATCH,
    PRECISIONS,
    RANDOM,
    ROUNDING,
    Difference,
    Tolerance,
    compare,
    kind_of,
    why_uninformative,
    worst_of,
)
from .failure import WRONG_USAGE, Failure
from .plan import Plan, Value
from .runner import Array, Arrays, Rejected, Runner, describe
from .samples import Sample

Run = Callable[[Arrays], Arrays]

# A result with few possible values may repeat by chance.
REPEATS = 12
NOISY_PAIRS = 2
# How much further than the reference's own noise an error may go.
NOISE_MARGIN = 4


@dataclass
class Findings:
    reference: str
    candidate: str
    passed: bool = True
    samples: list[str] = field(default_factory=list)
    outputs: dict[str, Difference] = field(default_factory=dict)
    layers: dict[str, Difference] = field(default_factory=dict)
    # The layer where the results part; empty if there is none.
    first_divergence: str = ""
    warnings: list[str] = field(default_factory=list)


def noisy_copies(inputs: Arrays, noise: float) -> Iterator[Arrays]:
    """In opposite pairs, so that one of each crosses any threshold that a value lies on."""
    generator = np.random.default_rng(0)
    floats = {name: array for name, array in inputs.items() if kind_of(array) == "float"}
    for _ in range(NOISY_PAIRS if floats else 0):
        shifts = {name: noise * generator.standard_normal(a.shape) for name, a in floats.items()}
        for sign in (1, -1):
            yield inputs | {
                name: np.asarray(array * (1 + sign * shifts[name]), array.dtype)
                for name, array in floats.items()
            }


class Judge:
    """Compares one group of values: the outputs, or the layers."""

    def __init__(self, plan: Plan, values: list[Value], candidate: Run, reference: Run | None):
        self.plan = plan
        self.candidate = candidate
        self.reference = reference
        self.tolerances = {
            value.name: Tolerance(PRECISIONS[value.precision], plan.rtol, plan.atol)
            for value in values
        }
        self.history: dict[str, list[Difference]] = defaultdict(list)

    def summary(self) -> dict[str, Difference]:
        return {name: worst_of(self.history[name]) for name in self.tolerances if self.history[name]}

    def add(self, inputs: Arrays, got: Arrays, expected: Arrays, excuses_rounding: bool) -> None:
        found = {
            name: compare(got[name], expected[name], tolerance)
            for name, tolerance in self.tolerances.items()
            if name in got and name in expected
        }

        def suspects() -> list[str]:
            wrong = (name for name in found if found[name].verdict == MISMATCH)
            return [name for name in wrong if kind_of(got[name]) == kind_of(expected[name])]

        for _ in range(REPEATS if self.plan.may_be_random else 0):
            again = self.candidate(inputs) if suspects() else {}
            for name in suspects():
                if compare(again[name], got[name], self.tolerances[name]).verdict == MISMATCH:
                    is_fixed = again[name].shape == got[name].shape != expected[name].shape
                    found[name] = found[name] if is_fixed else Difference(RANDOM)
        if self.plan.rtol is None and self.plan.atol is None and suspects():
            for name in self.within_noise(inputs, expected, {n: found[n] for n in suspects()}):
                found[name] = replace(
                    found[name],
                    verdict=ROUNDING if excuses_rounding else MISMATCH,
                    note=f"{found[name].note}; rounding the inputs moves the source as much",
                )
        for name, difference in found.items():
            self.history[name].append(difference)

    def within_noise(
        self, inputs: Arrays, expected: Arrays, suspects: dict[str, Difference]
    ) -> set[str]:
        """Those behind a threshold or a cancellation, which magnify rounding errors."""
        explained: set[str] = set()
        if self.reference is None:
            return explained
        noise = max(self.tolerances[name].precision.noise for name in suspects)
        for copy in noisy_copies(inputs, noise):
            try:
                moved = self.reference(copy)
            except Rejected:
                continue
            for name in suspects.keys() & moved.keys():
                if explains(compare(moved[name], expected[name], self.tolerances[name]), suspects[name]):
                    explained.add(name)
        return explained


def explains(noise: Difference, error: Difference) -> bool:
    if error.absolute_error is None or noise.absolute_error is None:
        return error.absolute_error == noise.absolute_error and noise.verdict == MISMATCH
    return not error.has_stray_nan and error.absolute_error <= NOISE_MARGIN * noise.absolute_error


def in_likeliest_layout(got: Array, expected: Array) -> Array:
    """Other converters keep a tensor's name for its channels-first form."""
    layouts = [got, np.moveaxis(got, 1, -1)] if got.ndim >= 3 else [got]
    tolerance = Tolerance(PRECISIONS["float32"])

    def error(layout: Array) -> float:
        measured = compare(layout, expected, tolerance).absolute_error
        return np.inf if measured is None else measured

    return min(layouts, key=error)


def first_divergence(layers: dict[str, Difference]) -> str:
    """A small fault may pass at first. It then is where the error leaps to near its final size."""
    failed = next((name for name in layers if layers[name].verdict == MISMATCH), "")
    final = layers[failed].relative_error if failed else None
    usual = float(np.finfo(np.float32).eps)
    for name, layer in layers.items():
        error = layer.relative_error or 0.0
        if not final or name == failed or layers[failed].has_stray_nan:
            break
        if layer.verdict != ROUNDING:
            if error > 20 * usual and error > final / 30:
                return name
            usual = max(usual, error)
    return failed


def with_expectations(samples: list[Sample], reference: Runner | None) -> list[Sample]:
    for sample in samples:
        if reference is None or sample.expected:
            continue
        try:
            sample.expected = reference.outputs(sample.inputs)
        except Rejected as error:
            message = f"{reference.title} rejects the inputs of --data: {error}"
            raise Failure(WRONG_USAGE, message) from error
    return samples


def warn_about_outputs(findings: Findings, samples: list[Sample], judge: Judge) -> None:
    for name, tolerance in judge.tolerances.items():
        results = [sample.expected[name] for sample in samples if name in sample.expected]
        verdict = findings.outputs[name].verdict if results else None
        if verdict is None:
            problem = "has no expected value in --data, so it is not compared"
        elif verdict == RANDOM:
            problem = "is random, so only its type and shape are compared"
        elif verdict == ROUNDING:
            problem = "magnifies rounding errors on these inputs, so it is compared only roughly"
        elif reason := why_uninformative(results, tolerance):
            problem = f"{reason}, so comparing it proves nothing; try real inputs with --data"
        else:
            continue
        findings.warnings.append(f"the output {name} {problem}")


def compare_layers(plan: Plan, reference: Runner, candidate: Runner, samples: list[Sample]) -> Judge:
    judge = Judge(plan, plan.layers, candidate.layers, reference.layers)
    for sample in samples:
        got, expected = candidate.layers(sample.inputs), reference.layers(sample.inputs)
        for name in () if plan.names_are_exact else got.keys() & expected.keys():
            got[name] = in_likeliest_layout(got[name], expected[name])
        judge.add(sample.inputs, got, expected, excuses_rounding=True)
    return judge


def verify(
    plan: Plan, reference: Runner | None, candidate: Runner, given: list[Sample] | None
) -> tuple[Findings, list[Sample]]:
    """Without `reference`, the given samples hold what is expected."""
    findings = Findings(reference.title if reference else "the stored outputs", candidate.title)
    if given is None and reference is not None:
        samples = sampling.make(plan.inputs, reference, findings.warnings)
    else:
        samples = with_expectations(given or [], reference)
    findings.samples = [describe(sample.inputs) for sample in samples]

    judge = Judge(plan, plan.outputs, candidate.outputs, reference.outputs if reference else None)
    runnable = []
    for sample in samples:
        try:
            # Real data may lie on a threshold on purpose, so there noise is no excuse.
            judge.add(sample.inputs, candidate.outputs(sample.inputs), sample.expected, not given)
            runnable.append(sample)
        except Rejected as error:
            note = f"{candidate.title} fails on {describe(sample.inputs)}: {error}"
            for name in sample.expected:
                judge.history[name].append(Difference(MISMATCH, note=note))
    findings.outputs = judge.summary()
    findings.passed = all(each.verdict != MISMATCH for each in findings.outputs.values())
    warn_about_outputs(findings, samples, judge)

    if plan.layers and reference is not None:
        try:
            findings.layers = compare_layers(plan, reference, candidate, runnable).summary()
        except Rejected as error:
            findings.warnings.append(f"the layers can't be compared: {error}")
        if plan.names_are_exact or not findings.passed:
            findings.first_divergence = first_divergence(findings.layers)
        findings.passed = findings.passed and not findings.first_divergence
    findings.warnings[:0] = reference.warnings if reference else []
    return findings, samples
