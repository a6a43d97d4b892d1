"""Runs both sides on each sample, and finds where their results first differ."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from . import samples as sampling
from .comparison import (
    MATCH,
    MISMATCH,
    PRECISIONS,
    RANDOM,
    ROUNDING,
    Difference,
    Tolerance,
    compare,
    why_uninformative,
)
from .failure import WRONG_USAGE, Failure
from .judge import Judge, tolerance_of
from .plan import Plan
from .runner import Array, Arrays, Rejected, Runner, describe
from .samples import Sample

# How far beyond its tolerance a 16-bit layer may be where no output shows it.
SHORT_FLOAT_MARGIN = 10


@dataclass
class Findings:
    reference: str
    candidate: str
    passed: bool = True
    samples: list[str] = field(default_factory=list)
    outputs: dict[str, Difference] = field(default_factory=dict)
    layers: dict[str, Difference] = field(default_factory=dict)
    # The first layer where the results differ; empty if there is none.
    first_divergence: str = ""
    warnings: list[str] = field(default_factory=list)

    def has_wrong_output(self) -> bool:
        return any(each.verdict == MISMATCH for each in self.outputs.values())

    def has_equal_outputs(self) -> bool:
        """To the precision of floats, whatever the tolerance."""
        slack = PRECISIONS["float32"].tolerance
        return all(
            each.verdict == MATCH and (each.relative_error or 0) <= slack
            for each in self.outputs.values()
        )


def in_likeliest_layout(got: Array, expected: Array) -> Array:
    """Other converters keep a tensor's name for its channels-first form."""
    layouts = [got, np.moveaxis(got, 1, -1)] if got.ndim >= 3 else [got]
    tolerance = Tolerance(PRECISIONS["float32"])

    def error(layout: Array) -> float:
        measured = compare(layout, expected, tolerance).absolute_error
        return np.inf if measured is None else measured

    return min(layouts, key=error)


def first_divergence(layers: dict[str, Difference], tolerances: dict[str, Tolerance]) -> str:
    """The first layer that fails, or an earlier one where the error jumps to near that size."""
    failed = next((name for name in layers if layers[name].verdict == MISMATCH), "")
    final = layers[failed].relative_error if failed else None
    usual = 0.0
    for name, layer in layers.items():
        error = layer.relative_error or 0.0
        if not final or name == failed or layers[failed].has_stray_nan:
            break
        if layer.verdict != ROUNDING:
            if error > 20 * max(usual, tolerances[name].precision.epsilon) and error > final / 30:
                return name
            usual = max(usual, error)
    return failed


def excuse_short_floats(layers: dict[str, Difference], tolerances: dict[str, Tolerance]) -> None:
    """For a model whose outputs match. TensorFlow sums in 16 bits, and ONNX Runtime in 32."""
    for name, layer in layers.items():
        precision = tolerances[name].precision
        if (
            layer.verdict == MISMATCH
            and tolerances[name] == Tolerance(precision)
            and precision in (PRECISIONS["float16"], PRECISIONS["bfloat16"])
            and not layer.has_stray_nan
            and (layer.relative_error or np.inf) < SHORT_FLOAT_MARGIN * precision.tolerance
        ):
            layers[name] = replace(layer, verdict=ROUNDING, note=f"{layer.note}; in 16 bits")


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


def warnings_about_outputs(
    findings: Findings, samples: list[Sample], judge: Judge
) -> Iterator[str]:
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
        yield f"the output {name} {problem}"


def real_layers(plan: Plan, got: Arrays) -> Arrays:
    """Not the sizes and indices, which a runtime may need to know before it runs."""
    return {
        layer.name: got[layer.name]
        for layer in plan.layers
        if layer.name in got and (layer.levels or got[layer.name].dtype.kind == "f")
    }


def excuse_summed_rounding(
    plan: Plan, reference: Runner, candidate: Runner, samples: list[Sample], findings: Findings
) -> None:
    """Each layer is right by itself, so an output can differ only by their rounding."""
    if plan.rtol is not None or plan.atol is not None or len(samples) < len(findings.samples):
        return
    excused = {v.name: tolerance_of(v, plan) for v in plan.outputs if v.is_quantized}
    for sample in samples:
        # The layers say nothing of a run that is optimized wrongly, or of stored outputs.
        for one, other in (
            (candidate.outputs(sample.inputs), candidate.layers(sample.inputs)),
            (sample.expected, reference.outputs(sample.inputs)),
        ):
            excused = {
                name: tolerance
                for name, tolerance in excused.items()
                if name in one.keys() & other.keys() & findings.layers.keys()
                and compare(one[name], other[name], tolerance).verdict != MISMATCH
            }
    for name in excused:
        output = findings.outputs[name]
        if output.verdict == MISMATCH:
            note = f"{output.note}; each layer by itself is right"
            findings.outputs[name] = replace(output, verdict=ROUNDING, note=note)
    findings.passed = not findings.has_wrong_output()


def compare_layers(
    plan: Plan, reference: Runner, candidate: Runner, samples: list[Sample], findings: Findings
) -> None:
    def candidate_layers(inputs: Arrays) -> Arrays:
        names = [value.name for value in plan.inputs if value.name in inputs]
        return candidate.layers({name: inputs[name] for name in names})

    judge = Judge(plan, plan.layers, candidate_layers, reference.layers)
    for sample in samples:
        got = candidate.layers(sample.inputs)
        inputs = sample.inputs | (real_layers(plan, got) if plan.isolates_layers else {})
        expected = reference.layers(inputs)
        for name in () if plan.names_are_exact else got.keys() & expected.keys():
            got[name] = in_likeliest_layout(got[name], expected[name])
        judge.add(inputs, got, expected, excuses_rounding=True)
    findings.layers = judge.summary()
    if findings.passed:
        excuse_short_floats(findings.layers, judge.tolerances)
    elif plan.isolates_layers and all(e.verdict != MISMATCH for e in findings.layers.values()):
        excuse_summed_rounding(plan, reference, candidate, samples, findings)
    if plan.names_are_exact or not findings.passed:
        findings.first_divergence = first_divergence(findings.layers, judge.tolerances)
    if findings.layers and not findings.passed and not findings.first_divergence:
        findings.warnings.append(
            "the results differ only while the layers are not fetched, so a runtime's own "
            "rewriting of the graph is the likely cause"
        )
    if findings.first_divergence and not plan.asks_for_layers and findings.has_equal_outputs():
        findings.warnings.append(
            f"the layer {findings.first_divergence} differs, but no output shows it; "
            "--layers tells more"
        )
        findings.first_divergence = ""
    findings.passed = findings.passed and not findings.first_divergence


def agree(plan: Plan, reference: Runner, candidate: Runner, samples: list[Sample]) -> bool:
    """Whether the outputs match when the reference computes them anew."""
    try:
        fresh = [Sample(each.inputs, reference.outputs(each.inputs)) for each in samples]
    except (Rejected, Failure):  # Only LiteRT's delegate has some kernels.
        return False
    return verify(replace(plan, layers=[]), reference, candidate, fresh)[0].passed


def verify(
    plan: Plan, reference: Runner | None, candidate: Runner, given: list[Sample] | None
) -> tuple[Findings, list[Sample]]:
    """Without `reference`, the given samples hold what is expected."""
    findings = Findings(reference.title if reference else "the stored outputs", candidate.title)
    on_samples: list[str] = []
    if given is None and reference is not None:
        samples = sampling.make(plan.inputs, reference, on_samples)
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
    findings.passed = not findings.has_wrong_output()

    if plan.layers and reference is not None:
        try:
            compare_layers(plan, reference, candidate, runnable, findings)
        except Rejected as error:
            findings.warnings.append(f"the layers can't be compared: {error}")
    on_outputs = warnings_about_outputs(findings, samples, judge)
    findings.warnings[:0] = [*(reference.warnings if reference else []), *on_samples, *on_outputs]
    return findings, samples
