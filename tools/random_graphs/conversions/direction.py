"""Random TensorFlow graphs through `convert`, into both ONNX Runtimes."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorflow as tf

from random_graphs.conversions import (
    arithmetic,
    control_flow,
    images,
    movement,
    normalizations,
    patterns,
)
from random_graphs.conversions.draft import TensorFlowDraft
from random_graphs.conversions.roundings import rounding_of
from random_graphs.direction import Direction, Rejected, Rounding, Run, require_success
from random_graphs.onnx_runtime import NEWEST_OPSETS, run_in, start_runtimes
from random_graphs.program import Array, Input, Program, Step, array_code, indented
from random_graphs.verdicts import Ended, Verdict, gist
from random_graphs.worker import ForkedWorker, Worker, WorkerLost

v1 = tf.compat.v1

# None leaves the choice to the converter.
OPSETS = [None] * 6 + [*range(7, max(NEWEST_OPSETS.values()) + 1), 11, 13, 17, 18, 20, 23, 26]
GROWERS: dict[Callable[[Any], object], float] = {
    grower: weight
    for family in (arithmetic, movement, images, control_flow, normalizations, patterns)
    for grower, weight in family.GROWERS.items()
}
SHARE_OF_UNKNOWN_RANKS = 0.01
REJECTIONS = (tf.errors.OpError, TypeError, ValueError)


def shape_of(port: Input) -> list[int | None] | None:
    return port.declared_shape if port.has_rank else None


def results_of(step: Step, tensors: Mapping[str, Any]) -> list[Any]:
    return list(tf.nest.flatten(eval(step.code, {"tf": tf, **tensors})))


def as_array(value: Any) -> Array:
    return np.array(value, object) if isinstance(value, bytes) else np.asarray(value)


def evaluate_eagerly(step: Step, operands: Mapping[str, Array]) -> list[Array]:
    try:
        tensors = {name: tf.constant(x, tf.as_dtype(x.dtype)) for name, x in operands.items()}
        return [as_array(result.numpy()) for result in results_of(step, tensors)]
    except REJECTIONS as error:
        raise Rejected(str(error)) from error


def run_session(path: Path, program: Program) -> list[Array] | None:
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        feeds = {f"{name}:0": array for name, array in program.feeds.items()}
        try:
            return list(map(as_array, session.run([f"{y}:0" for y in program.outputs], feeds)))
        except tf.errors.OpError:
            return None


def as_model_takes(array: Array) -> Array:
    if array.dtype.kind == "c":
        return np.stack([array.real, array.imag], -1)
    if array.dtype.kind == "O":
        return np.array([text.decode() for text in array.flat], object).reshape(array.shape)
    return array.copy()


def as_tensorflow_gives(array: Array, is_complex: bool) -> Array:
    if is_complex and array.shape[-1:] == (2,):
        return np.asarray(array[..., 0] + 1j * array[..., 1])
    if array.dtype.kind == "O":
        return np.array([text.encode() for text in array.flat], object).reshape(array.shape)
    return array


def check_declared_shapes(ports: Sequence[onnx.ValueInfoProto], arrays: Sequence[Array]) -> None:
    """Declared sizes are the real ones, and a size's name means one number throughout."""
    named: dict[str, int] = {}
    for port, array in zip(ports, arrays):
        if not port.type.tensor_type.HasField("shape"):
            continue
        dims = port.type.tensor_type.shape.dim
        declared = [d.dim_value if d.HasField("dim_value") else d.dim_param for d in dims]
        meant = [
            dim if isinstance(dim, int) else named.setdefault(dim, size) if dim else size
            for dim, size in zip(declared, array.shape)
        ]
        if len(declared) != array.ndim or tuple(meant) != array.shape:
            detail = f"{port.name} is declared {declared}, and is {list(array.shape)}"
            raise Ended(Verdict.WRONG, "a declared shape", detail)


def reason_of_refusal(message: str) -> str:
    """The first problem that the message lists, without its nodes."""
    heading, *lines = message[message.find("error") :].splitlines()
    problems = [line for line in lines if not line.endswith(":")]
    return gist(re.sub(r"\(\d+ nodes?\b.*", "", problems[0] if problems else heading))


class Conversion(Direction):
    def __init__(self, binary: Path) -> None:
        super().__init__(binary)
        self._runtimes = start_runtimes()
        # Grappler aborts on some graphs, such as a convolution that is scaled twice.
        self._sessions = ForkedWorker("tensorflow")
        self._without_onednn = Worker(environment={"TF_ENABLE_ONEDNN_OPTS": "0"})
        self._uses_plain_kernels = False
        self._complex_outputs: list[bool] = []

    def draw(self, random: np.random.Generator) -> Program:
        draft = TensorFlowDraft(self, random)
        settings = {"opset": draft.choice(OPSETS), "optimize": draft.chance(0.7)}
        program = draft.grow(GROWERS, settings)
        inputs = dict(program.inputs)
        for name, array in program.feeds.items():
            if array.ndim and draft.chance(SHARE_OF_UNKNOWN_RANKS):
                inputs[name] = Input(array, frozenset(range(array.ndim)), has_rank=False)
        return replace(program, inputs=inputs)

    def evaluate(self, step: Step, operands: Mapping[str, Array]) -> list[Array]:
        # oneDNN gives the convolution of an empty tensor a wrong shape, to mislead later steps.
        is_empty_convolution = "conv" in step.code and any(x.size == 0 for x in operands.values())
        if not (self._uses_plain_kernels or is_empty_convolution):
            return evaluate_eagerly(step, operands)
        try:
            return self._without_onednn.call(evaluate_eagerly, step, operands)
        except WorkerLost as error:
            raise Rejected(str(error)) from error

    def with_plain_kernels(self) -> Direction:
        """It never makes a graph count as right: it only tells whose fault a difference is."""
        plain = copy.copy(self)
        plain._uses_plain_kernels = True
        return plain

    def rounding(self, step: Step) -> Rounding:
        return rounding_of(step.code)

    def write_source(self, program: Program, folder: Path) -> list[Array] | None:
        try:
            with tf.Graph().as_default() as graph:
                tensors = {
                    name: v1.placeholder(port.array.dtype, shape_of(port), name)
                    for name, port in program.inputs.items()
                }
                for name, array in program.constants.items():
                    tensors[name] = tf.constant(array, tf.as_dtype(array.dtype), name=name)
                for step in program.steps:
                    tensors.update(zip(step.results, results_of(step, tensors)))
                outputs = [tf.identity(tensors[name], name) for name in program.outputs]
        except REJECTIONS as error:
            raise Rejected(str(error)) from error
        (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
        self._complex_outputs = [output.dtype.is_complex for output in outputs]
        try:
            return self._sessions.call(run_session, folder / "model.pb", program)
        except WorkerLost:
            return None

    def translate(self, program: Program, folder: Path) -> Mapping[str, Run]:
        command = ["convert", "model.pb", "--output", "model.onnx"]
        for flag, names in (("--inputs", program.inputs), ("--outputs", program.outputs)):
            command += [flag, ",".join(f"{name}:0" for name in names)] if names else []
        command += [] if program.settings["optimize"] else ["--no-optimize"]
        opset = program.settings["opset"]
        result = self.run_binary(folder, *command, *(["--opset", opset] if opset else []))
        if advised := re.search(r"opset that works is (\d+)", result.stderr):
            result = self.run_binary(folder, *command, "--opset", advised[1])
            if result.returncode != 0:
                raise Ended(Verdict.CONVERTER_FAILS, "the advised opset fails", result.stderr)
        require_success(result, reason_of_refusal)
        model = onnx.load(folder / "model.onnx")
        opset = next(entry.version for entry in model.opset_import if not entry.domain)
        return {
            name: functools.partial(self._run, worker, folder / "model.onnx", model.graph, program)
            for name, worker in self._runtimes.items()
            if opset <= NEWEST_OPSETS[name]
        }

    def _run(
        self, worker: Worker, path: Path, graph: onnx.GraphProto, program: Program
    ) -> list[Array]:
        feeds = {f"{name}:0": as_model_takes(array) for name, array in program.feeds.items()}
        results = run_in(worker, path, feeds)
        check_declared_shapes([*graph.input, *graph.output], [*feeds.values(), *results])
        return list(map(as_tensorflow_gives, results, self._complex_outputs))

    def plainer_settings(self, settings: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
        if settings["opset"]:
            yield {**settings, "opset": None}
        # A fault that stays without the optimizer is not the optimizer's.
        if settings["optimize"]:
            yield {**settings, "optimize": False}

    def test_code(self, program: Program, name: str) -> str:
        body: list[object] = [
            f"{constant} = tf.constant({array_code(array)})"
            for constant, array in program.constants.items()
        ]
        body += [*program.steps, f"return [{', '.join(program.outputs)}]"]
        arguments = ["graph", *program.inputs]
        if any(port.free_axes for port in program.inputs.values()):
            arguments.append(f"shapes={list(map(shape_of, program.inputs.values()))}")
        arguments += [f"{key}={value}" for key, value in program.settings.items()]
        return (
            f"def {name}():\n    def graph({', '.join(program.inputs)}):\n{indented(body, 2)}\n"
            + indented(f"{x} = {array_code(array)}" for x, array in program.feeds.items())
            + indented([f"assert_converts_right({', '.join(arguments)})"])
        )

    def close(self) -> None:
        for worker in (*self._runtimes.values(), self._sessions, self._without_onednn):
            worker.close()
