"""An exported model, made to take and give arrays in ONNX's layout."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .failure import INVALID_INPUT, WRONG_USAGE, Failure
from .levels import to_levels, to_reals, with_sign
from .plan import Levels, Plan, Value
from .runner import Array, Arrays, Rejected, Shape, as_text, gist


class Runtime(Protocol):
    """Its arrays have ONNX's names, and the exported model's layout. A free size is -1."""

    title: str
    inputs: dict[str, Shape | None]
    outputs: dict[str, Shape | None]
    has_halved_weights: bool
    # By name or label: the levels of its quantized tensors, and of the inputs that it quantizes.
    levels: dict[str, Levels]
    integer_inputs: set[str]
    has_int8_weights: bool

    def run(self, inputs: Arrays) -> Arrays: ...

    def run_with_layers(self, inputs: Arrays) -> Arrays:
        """By label: "v", or "v/perm_0_2_3_1" for that value with its axes in this order."""


def fits(declared: Sequence[int | str], shape: Iterable[int]) -> bool:
    return all(isinstance(a, str) or b < 0 or a == b for a, b in zip(declared, shape))


def order_of(value: Value, shape: Shape | None, is_channels_last: bool) -> list[int]:
    """Without the flag, a channels-last tensor is recognised by its shape."""
    if shape is None or len(shape) < 3:
        return []
    order = [0, *range(2, len(shape)), 1]
    declared = value.shape if value.shape and len(value.shape) == len(shape) else [""] * len(shape)
    looks_so = not fits(declared, shape) and fits([declared[axis] for axis in order], shape)
    return order if is_channels_last or looks_so else []


def undone(array: Any, order: list[int]) -> Any:
    array = as_text(np.asarray(array))
    return array.transpose(np.argsort(order)) if order and len(order) == array.ndim else array


def split_label(label: str, names: Container[str]) -> tuple[str, list[int]]:
    """The ONNX value, and the order of its axes."""
    permuted = None if label in names else re.fullmatch(r"(.*)/perm_(\d+(?:_\d+)*)", label, re.S)
    return (permuted[1], list(map(int, permuted[2].split("_")))) if permuted else (label, [])


def as_in_source(array: Array, value: Value) -> Array:
    """The source may have real numbers for these levels, or levels of the other sign."""
    if value.levels is None or array.dtype.kind == "f":
        return array
    if "float" in value.dtype:
        return to_reals(array, value.levels)
    return with_sign(array, value.dtype)


def open_runtime(plan: Plan, path: Path) -> Runtime:
    if plan.exported["format"] == "TFLite":
        from .litert_runtime import LiteRuntime

        return LiteRuntime(path)
    from .tf_export_runtime import TensorFlowRuntime

    return TensorFlowRuntime(plan, path)


class ExportedRunner:
    """Also gives the plan the sizes that only the exported model fixes."""

    def __init__(self, plan: Plan, path: Path) -> None:
        try:
            self.runtime = runtime = open_runtime(plan, path)
        except Failure:
            raise
        except Exception as error:
            raise Failure(INVALID_INPUT, f"can't load {path}: {gist(error)}") from error
        self.title = runtime.title
        self.warnings: list[str] = []
        self.isolates = plan.isolates_layers
        self.values = {value.name: value for value in (*plan.layers, *plan.outputs)}
        strangers = runtime.inputs.keys() - {value.name for value in plan.inputs}
        strangers |= {value.name for value in plan.outputs} - runtime.outputs.keys()
        if strangers:
            raise Failure(
                WRONG_USAGE,
                f"only one of {path} and the ONNX model has {', '.join(sorted(strangers))}; "
                "give the --inputs and --outputs that it was exported with",
            )
        inputs = [value for value in plan.inputs if value.name in runtime.inputs]
        self.input_orders = self.orders(inputs, runtime.inputs, plan.exported["inputs"])
        self.output_orders = self.orders(plan.outputs, runtime.outputs, plan.exported["outputs"])
        for value in inputs:
            shape, order = runtime.inputs[value.name], self.input_orders[value.name]
            if shape is not None:
                sizes = [shape[axis] for axis in np.argsort(order)] if order else shape
                known = value.shape if value.shape and len(value.shape) == len(sizes) else None
                pairs = zip(sizes, known or [""] * len(sizes))
                value.shape = [own if size < 0 else int(size) for size, own in pairs]
        for value in [*plan.outputs, *plan.layers] if runtime.has_halved_weights else []:
            value.precision = value.precision.replace("float32", "float16")
        self.note_quantization(plan)

    def note_quantization(self, plan: Plan) -> None:
        if self.runtime.has_int8_weights and not plan.exported["has_quantized_source"]:
            plan.exported["is_quantized"] = True
        levels = {
            split_label(label, self.values)[0]: each for label, each in self.runtime.levels.items()
        }
        for value in (*plan.inputs, *plan.outputs, *plan.layers):
            if value.origin and value.name in levels:
                value.origin.levels = levels[value.name]
        # The source's own integer inputs are fed as they are.
        self.input_levels = {
            value.name: levels[value.name]
            for value in plan.inputs
            if value.name in self.runtime.integer_inputs and "float" in value.dtype
        }

    @staticmethod
    def orders(
        values: list[Value], shapes: dict[str, Shape | None], ports: dict[str, Any]
    ) -> dict[str, list[int]]:
        flagged = {name for name, port in ports.items() if port["is_channels_last"]}
        return {v.name: order_of(v, shapes[v.name], v.name in flagged) for v in values}

    def call(self, run: Any, inputs: Arrays) -> Any:
        inputs = inputs | {n: to_levels(inputs[n], each) for n, each in self.input_levels.items()}
        try:
            orders = self.input_orders.items()
            return run(
                {n: inputs[n].transpose(order) if order else inputs[n] for n, order in orders}
            )
        except Exception as error:
            raise Rejected(gist(error)) from error

    def outputs(self, inputs: Arrays) -> Arrays:
        results = self.call(self.runtime.run, inputs)
        return {
            name: as_in_source(undone(results[name], order), self.values[name])
            for name, order in self.output_orders.items()
        }

    def layers(self, inputs: Arrays) -> Arrays:
        layers = {}
        for label, array in self.call(self.runtime.run_with_layers, inputs).items():
            name, order = split_label(label, self.values)
            if name in self.values:
                order = self.output_orders.get(label, order)
                layers[name] = as_in_source(undone(array, order), self.values[name])
        # Isolated layers must all be of one run.
        return self.outputs(inputs) | layers if self.isolates else layers | self.outputs(inputs)
