"""Makes an ONNX model of steps, which are calls like `g.add("Add", x0, c1)`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from random_graphs.program import Array, Input, Step


def ints(*numbers: int) -> Array:
    return np.array(numbers, np.int64)


def op_of(step: Step) -> str:
    return step.code.split('"')[1]


class StepWriter:
    """Stands in for the tests' OnnxGraph, so that a shrunk graph can be pasted as a test."""

    def __init__(self, graph: onnx.GraphProto, results: Sequence[str]) -> None:
        self._graph = graph
        self._results = results

    def add(self, op: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> None:
        results = self._results or [f"y{i}" for i in range(outputs)]
        node = helper.make_node(op, list(map(self._name_of, inputs)), results, **attributes)
        self._graph.node.append(node)

    def _name_of(self, given: Any) -> str:
        if given is None or isinstance(given, str):
            return given or ""
        name = f"w{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(given), name))
        return name


def model_of(
    steps: Iterable[Step],
    inputs: Mapping[str, Input],
    constants: Mapping[str, Array],
    outputs: Sequence[str] | None,
    opset: int,
) -> onnx.ModelProto:
    """Without `outputs`, they are those of the last step."""
    graph = onnx.GraphProto(name="random")
    for name, port in inputs.items():
        dtype = helper.np_dtype_to_tensor_dtype(port.array.dtype)
        graph.input.append(helper.make_tensor_value_info(name, dtype, port.declared_shape))
    graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in constants.items())
    for step in steps:
        names = {name: name for name in step.operands}
        eval(step.code, {"g": StepWriter(graph, step.results), "np": np, "ints": ints, **names})
    for name in graph.node[-1].output if outputs is None else outputs:
        graph.output.add(name=name)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])
