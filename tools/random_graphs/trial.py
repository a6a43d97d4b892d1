"""Takes one graph through the binary and the runtimes, to a verdict."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from random_graphs.comparison import Comparison, run_steps
from random_graphs.direction import Direction, Rejected, Run
from random_graphs.program import Array, Input, Program
from random_graphs.verdicts import Ended, Outcome, Verdict


def try_program(direction: Direction, program: Program) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        try:
            values = run_steps(direction, program)
            expected = direction.write_source(program, Path(folder))
            runs = direction.translate(program, Path(folder))
        except Rejected as error:
            return Outcome(Verdict.SET_ASIDE, "its own framework rejects the graph", str(error))
        except Ended as ending:
            return ending.outcome
        comparison = Comparison(direction, program, values)
        outcomes = {
            runtime: judge_run(direction, program, run, comparison, expected)
            for runtime, run in runs.items()
        }
    worst = max(outcomes.values(), key=lambda outcome: outcome.verdict.harm)
    runtimes = [name for name, outcome in outcomes.items() if outcome.verdict is worst.verdict]
    if worst.verdict is Verdict.FAILS_TO_RUN and needs_a_free_size_of_0(direction, program, values):
        worst = replace(worst, verdict=Verdict.FAILS_ON_EMPTY)
    return replace(worst, runtime=" and ".join(runtimes))


def judge_run(
    direction: Direction,
    program: Program,
    run: Run,
    comparison: Comparison,
    expected: Sequence[Array] | None,
) -> Outcome:
    try:
        results = run()
    except Ended as ending:
        return ending.outcome
    outcome = comparison.judge(results, expected or comparison.outputs)
    if outcome.verdict is Verdict.WRONG:
        if not matches_kernels(direction.with_plain_kernels(), program, comparison, results):
            return outcome
    elif expected:
        return outcome
    reason = "it matches the source's kernels; the source's own rewrites "
    return Outcome(Verdict.SET_ASIDE, reason + ("differ" if expected else "fail"), outcome.detail)


def matches_kernels(
    direction: Direction, program: Program, comparison: Comparison, results: Sequence[Array]
) -> bool:
    try:
        values = run_steps(direction, program)
    except Rejected:
        return False
    expected = [values[name] for name in program.outputs]
    if comparison.judge(expected, comparison.outputs).verdict is not Verdict.RIGHT:
        comparison = Comparison(direction, program, values)
    return comparison.judge(results, expected).verdict is not Verdict.WRONG


def needs_a_free_size_of_0(
    direction: Direction, program: Program, values: Mapping[str, Array]
) -> bool:
    """Whether a graph that fails to run does run with fixed sizes, and without its empty values."""
    empty = {name for name, array in values.items() if array.size == 0}
    if not empty or not any(port.free_axes for port in program.inputs.values()):
        return False
    for step in program.steps:
        if empty.intersection(step.operands):
            empty.update(step.results)
    variants = [replace(program, inputs={name: Input(x) for name, x in program.feeds.items()})]
    outputs = tuple(name for name in program.outputs if name not in empty)
    if 0 < len(outputs) < len(program.outputs):
        variants.append(replace(program, outputs=outputs).pruned())
    return not any(
        try_program(direction, variant).verdict is Verdict.FAILS_TO_RUN for variant in variants
    )
