"""Random ONNX graphs through `export`, into TensorFlow and LiteRT."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from random_graphs.comparison import run_steps
from random_graphs.direction import Direction, Rejected, Rounding, Run, require_success
from random_graphs.exports import (
    arithmetic,
    kernels,
    layers,
    movement,
    patterns,
    rearrangements,
    runtimes,
)
from random_graphs.exports.draft import OnnxDraft
from random_graphs.exports.models import model_of
from random_graphs.program import Array, Program, Step, array_code, indented
from random_graphs.verdicts import Ended, Verdict, gist
from random_graphs.worker import Worker, WorkerLost

NEWEST_OPSET = onnx.defs.onnx_opset_version()
OPSETS = [*range(7, NEWEST_OPSET + 1), 11, 13, 13, 17, 17, 18, 20, 23, *[NEWEST_OPSET] * 3]
TARGETS = {"saved-model": 0.35, "graphdef": 0.15, "tflite": 0.5}
GROWERS: dict[Callable[[Any], object], float] = {
    grower: weight
    for family in (arithmetic, movement, layers, patterns, rearrangements)
    for grower, weight in family.GROWERS.items()
}


def reason_of_refusal(message: str) -> str:
    """The first problem that the message lists, without its nodes."""
    problems = re.findall(r"^  +(.*?)(?: \(\d+ nodes?\b.*)?$", message, re.MULTILINE)
    return gist(problems[0] if problems else message)


class Export(Direction):
    def __init__(self, binary: Path) -> None:
        super().__init__(binary)
        self._source, tensorflow, litert = Worker(), Worker(), Worker()
        self._runtimes = {"saved-model": tensorflow, "graphdef": tensorflow, "tflite": litert}
        self._opset = NEWEST_OPSET

    def draw(self, random: np.random.Generator) -> Program:
        draft = OnnxDraft(self, random)
        self._opset = draft.opset = draft.choice(OPSETS)
        target = draft.weighted(TARGETS)
        # Most graphs for TFLite keep to its types, as a refusal tries little.
        draft.keeps_to_tflite = target == "tflite" and draft.chance(0.9)
        settings = {"opset": self._opset, "target": target, "optimize": draft.chance(0.7)}
        return draft.grow(GROWERS, settings)

    def evaluate(self, step: Step, operands: Mapping[str, Array]) -> list[Array]:
        try:
            return self._source.call(kernels.run_step, step.code, operands, self._opset)
        except WorkerLost as error:
            raise Rejected(str(error)) from error

    def rounding(self, step: Step) -> Rounding:
        return kernels.rounding_of(step)

    def write_source(self, program: Program, folder: Path) -> list[Array]:
        model = model_of(
            program.steps, program.inputs, program.constants, program.outputs, self._opset
        )
        onnx.save(model, folder / "model.onnx")
        try:
            results = self._source.call(kernels.run_whole, model, program.feeds)
        except WorkerLost:
            results = None
        if results is not None:
            return results
        # The runtime lacks the opset or a kernel, which says nothing against the graph.
        values = run_steps(self, program)
        return [values[name] for name in program.outputs]

    def translate(self, program: Program, folder: Path) -> Mapping[str, Run]:
        target = program.settings["target"]
        command = ["export", "model.onnx", "--to", target, "--output", "exported"]
        command += [] if program.settings["optimize"] else ["--no-optimize"]
        require_success(self.run_binary(folder, *command), reason_of_refusal)

        def run() -> list[Array]:
            try:
                return self._runtimes[target].call(
                    runtimes.run_here, target, folder / "exported", program.feeds, program.outputs
                )
            except WorkerLost as error:
                raise Ended(Verdict.FAILS_TO_RUN, str(error)) from error

        return {target: run}

    def plainer_settings(self, settings: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
        # A fault that stays without the optimizer is not the optimizer's.
        if settings["optimize"]:
            yield {**settings, "optimize": False}

    def test_code(self, program: Program, name: str) -> str:
        body: list[object] = [f"g = OnnxGraph({program.settings['opset']})"]
        for x, port in program.inputs.items():
            shape = f", {port.declared_shape}" if port.free_axes else ""
            body.append(f"{x} = g.input({array_code(port.array)}{shape})")
        body += [f"{c} = {array_code(array)}" for c, array in program.constants.items()]
        flags = "" if program.settings["optimize"] else ', "--no-optimize"'
        check = f'g.check([{", ".join(program.outputs)}], "{program.settings["target"]}"{flags})'
        return f"def {name}():\n{indented([*body, *program.steps, check])}"

    def close(self) -> None:
        for worker in (self._source, *self._runtimes.values()):
            worker.close()
