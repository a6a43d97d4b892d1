"""An exported TFLite model in LiteRT. The tests and the benchmark feed LiteRT through this too."""

from __future__ import annotations

import functools
import importlib.metadata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from .plan import Levels
from .runner import Array, Arrays, Shape


def shapes_of(details: list[dict[str, Any]]) -> dict[str, Shape | None]:
    return {detail["name"]: detail["shape_signature"].tolist() for detail in details}


def feed(interpreter: Any, inputs: Mapping[str, Array], strict: bool = False) -> Any:
    """Returns the interpreter, ready to invoke. With `strict`, only free sizes may change."""
    details = interpreter.get_input_details()
    for detail in details:
        interpreter.resize_tensor_input(detail["index"], inputs[detail["name"]].shape, strict)
    interpreter.allocate_tensors()
    for detail in details:
        interpreter.set_tensor(detail["index"], inputs[detail["name"]].copy())
    return interpreter


def value_of(interpreter: Any, detail: dict[str, Any]) -> Any:
    """LiteRT does not hand out an empty tensor."""
    if 0 in detail["shape"]:
        return np.zeros(detail["shape"], detail["dtype"])
    return interpreter.get_tensor(detail["index"])


def outputs_of(interpreter: Any) -> Arrays:
    interpreter.invoke()
    return {each["name"]: value_of(interpreter, each) for each in interpreter.get_output_details()}


def litert_title() -> str:
    return f"LiteRT {importlib.metadata.version('ai-edge-litert')}"


def levels_of(detail: dict[str, Any]) -> Levels | None:
    """Only where the whole tensor has one scale."""
    scale, zero_point = detail["quantization"]
    return Levels(np.dtype(detail["dtype"]).name, scale, zero_point) if scale else None


class LiteRuntime:
    def __init__(self, path: Path) -> None:
        self.title = litert_title()
        self.content = path.read_bytes()
        interpreter = Interpreter(model_content=self.content)
        self.inputs = shapes_of(interpreter.get_input_details())
        self.outputs = shapes_of(interpreter.get_output_details())
        tensors = {detail["index"]: detail for detail in interpreter.get_tensor_details()}
        self.levels = {t["name"]: levels for t in tensors.values() if (levels := levels_of(t))}
        self.integer_inputs = self.inputs.keys() & self.levels.keys()
        self.has_int8_weights = any(
            detail["dtype"] == np.int8 and len(detail["quantization_parameters"]["scales"]) > 0
            for subgraph in range(interpreter.num_subgraphs())
            for detail in interpreter.get_tensor_details(subgraph)
        )
        self.has_halved_weights = False
        for operator in interpreter._get_ops_details():
            if operator["op_name"] == "GATHER":  # Such a table has its scales in a second one.
                table = tensors[operator["inputs"][0]]
                self.has_int8_weights |= table["dtype"] == np.int8 and table["name"].endswith(
                    ";Const"
                )
            if operator["op_name"] in ("QUANTIZE", "DEQUANTIZE"):
                self.note_conversion(
                    tensors[operator["inputs"][0]], tensors[operator["outputs"][0]]
                )
        self.open = functools.partial(Interpreter, model_content=self.content)

    def note_conversion(self, given: dict[str, Any], result: dict[str, Any]) -> None:
        self.has_halved_weights |= given["dtype"] == np.float16
        if given["name"] in self.inputs and (levels := levels_of(result)):
            self.levels.setdefault(given["name"], levels)
        if result["dtype"] == np.float32 and (levels := levels_of(given)):
            self.levels[result["name"]] = levels

    def run(self, inputs: Arrays) -> Arrays:
        return outputs_of(feed(self.open(), inputs))

    def run_with_layers(self, inputs: Arrays) -> Arrays:
        # A WHILE does not fill results that nothing reads, and kernels add tensors of their own.
        unprepared = self.open()
        read = {index for each in unprepared._get_ops_details() for index in each["inputs"]}
        read |= {each["index"] for each in unprepared.get_output_details()}
        interpreter = self.open(
            experimental_preserve_all_tensors=True,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        feed(interpreter, inputs).invoke()
        details = interpreter.get_tensor_details()
        return {
            each["name"]: value_of(interpreter, each) for each in details if each["index"] in read
        }
