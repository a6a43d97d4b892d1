"""An exported model, made to take and give arrays in ONNX's layout."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .failure import INVALID_INPUT, WRONG_USAGE, Failure
from .plan import Plan, Value
from .runner import Arrays, Rejected, Shape, as_text, gist


class Runtime(Protocol):
    """Its arrays have ONNX's names, and the exported model's layout. A free size is -1."""

    title: str
    inputs: dict[str, Shape | None]
    outputs: dict[str, Shape | None]
    has_halved_weights: bool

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
        self.names = {layer.name for layer in plan.layers}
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

    @staticmethod
    def orders(
        values: list[Value], shapes: dict[str, Shape | None], ports: dict[str, Any]
    ) -> dict[str, list[int]]:
        flagged = {name for name, port in ports.items() if port["is_channels_last"]}
        return {v.name: order_of(v, shapes[v.name], v.name in flagged) for v in values}

    def call(self, run: Any, inputs: Arrays) -> Any:
        try:
            orders = self.input_orders.items()
            return run(
                {n: inputs[n].transpose(order) if order else inputs[n] for n, order in orders}
            )
        except Exception as error:
            raise Rejected(gist(error)) from error

    def outputs(self, inputs: Arrays) -> Arrays:
        results = self.call(self.runtime.run, inputs)
        return {name: undone(results[name], order) for name, order in self.output_orders.items()}

    def layers(self, inputs: Arrays) -> Arrays:
        layers = {}
        for label, array in self.call(self.runtime.run_with_layers, inputs).items():
            permuted = re.fullmatch(r"(.*)/perm_([\d_]+)", label, re.S)
            if label in self.names:
                layers[label] = undone(array, [])
            elif permuted and permuted[1] in self.names:
                layers[permuted[1]] = undone(array, list(map(int, permuted[2].split("_"))))
        return layers | self.outputs(inputs)
