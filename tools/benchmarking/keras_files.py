"""A model's .keras file beside its SavedModel, both converted by us."""

from __future__ import annotations

import statistics

import onnx

from benchmarking.cases import BINARY, OPSET, Case, open_session
from benchmarking.comparison import RUNS, ops_of
from benchmarking.stopwatch import measure

KERAS_HEADS = ["Model", "Seconds", "SavedModel", "Peak MB", "SavedModel", "Nodes", "SavedModel"]


def keras_row(case: Case) -> list[str]:
    sources = [case.keras_file, case.saved_model]
    outputs = [case.folder / f"{source.stem}.onnx" for source in sources]
    commands = [
        [str(BINARY), "convert", "-q", str(source), "--opset", str(OPSET), "--output", str(output)]
        for source, output in zip(sources, outputs)
    ]
    # In turns, so that a busy moment slows both alike.
    turns = [[measure(*pair, runs=1) for pair in zip(commands, outputs)] for _ in range(2 * RUNS)]
    costs = list(zip(*turns))
    for output in outputs:
        case.check(output, open_session(output))
    return [
        case.folder.name,
        *(f"{statistics.median(cost.seconds for cost in own):.3f}" for own in costs),
        *(f"{max(cost.megabytes for cost in own):.0f}" for own in costs),
        *(str(len(ops_of(onnx.load(output).graph))) for output in outputs),
    ]
