"""Verifies what --quantize made of a float model. Single values may be far off there, so a tensor
is judged by its error over all samples."""

from __future__ import annotations

import zlib
from collections import defaultdict
from dataclasses import replace

import numpy as np

from . import samples as sampling
from .comparison import MATCH, MISMATCH, ROUNDING, Difference, compare, worst_of
from .error_meter import ERROR_LIMIT, ErrorMeter
from .judge import tolerance_of
from .levels import to_reals, within_range
from .plan import Plan, Value
from .procedure import Findings, with_expectations
from .runner import Array, Arrays, Rejected, Runner, describe
from .samples import Sample


class Tally:
    def __init__(self, plan: Plan, values: list[Value]) -> None:
        self.tolerances = {value.name: tolerance_of(value, plan) for value in values}
        self.meters: dict[str, ErrorMeter] = defaultdict(ErrorMeter)
        self.differences: dict[str, list[Difference]] = defaultdict(list)

    def add(self, got: Arrays, expected: Arrays) -> None:
        for name in self.tolerances.keys() & got.keys() & expected.keys():
            self.meters[name].add(got[name], expected[name])
            self.differences[name].append(compare(got[name], expected[name], self.tolerances[name]))

    def summary(self) -> dict[str, Difference]:
        return {name: self.judged(name) for name in self.tolerances if name in self.meters}

    def judged(self, name: str) -> Difference:
        meter, worst = self.meters[name], worst_of(self.differences[name])
        if meter.other_shapes and not meter.count:
            return worst
        note = f"quantized, with an error of {meter.error():.1%}; {ERROR_LIMIT:.0%} is allowed"
        if meter.other_shapes:
            note += f"; the shape differs in {meter.other_shapes} of the samples"
        return replace(
            worst, verdict=MATCH if meter.error() <= ERROR_LIMIT else MISMATCH, note=note
        )


def within_levels(value: Value, drawn: Array, number: int) -> Array:
    """The input's range is all that the model tells of the samples that it was made for."""
    if value.levels is None or drawn.dtype.kind != "f":
        return drawn
    generator = np.random.default_rng([number, zlib.crc32(value.name.encode())])
    levels = within_range(generator.normal(0, 32, drawn.shape), value.levels.dtype)
    return to_reals(levels, value.levels).astype(drawn.dtype)


def made_up_samples(plan: Plan, reference: Runner, warnings: list[str]) -> list[Sample]:
    samples = sampling.make(plan.inputs, reference, warnings)
    if not any(value.levels for value in plan.inputs):
        return samples
    return [
        Sample({v.name: within_levels(v, sample.inputs[v.name], number) for v in plan.inputs})
        for number, sample in enumerate(samples)
    ]


def verify(
    plan: Plan, reference: Runner | None, candidate: Runner, given: list[Sample] | None
) -> tuple[Findings, list[Sample]]:
    findings = Findings(reference.title if reference else "the stored outputs", candidate.title)
    samples = given or []
    if given is None and reference is not None:
        samples = made_up_samples(plan, reference, findings.warnings)
    samples = with_expectations(samples, reference)
    findings.samples = [describe(sample.inputs) for sample in samples]
    outputs, layers = Tally(plan, plan.outputs), Tally(plan, plan.layers)
    failures = {}
    for sample in samples:
        try:
            outputs.add(candidate.outputs(sample.inputs), sample.expected)
        except Rejected as error:
            note = f"{candidate.title} fails on {describe(sample.inputs)}: {error}"
            failures = dict.fromkeys(sample.expected, Difference(MISMATCH, note=note))
    findings.outputs = outputs.summary() | failures
    findings.passed = not findings.has_wrong_output()

    try:
        if plan.layers and reference is not None:
            for sample in samples:
                layers.add(candidate.layers(sample.inputs), reference.layers(sample.inputs))
    except Rejected as error:
        findings.warnings.append(f"the layers can't be compared: {error}")
    findings.layers = layers.summary()
    far = [name for name, layer in findings.layers.items() if layer.verdict == MISMATCH]
    if findings.passed:
        findings.layers |= {name: replace(findings.layers[name], verdict=ROUNDING) for name in far}
        return findings, samples
    findings.first_divergence = far[0] if far else ""
    if given is None:
        findings.warnings.append(
            "a quantized model is right only on inputs like those that it is meant for; give "
            "such with --data"
        )
    return findings, samples
