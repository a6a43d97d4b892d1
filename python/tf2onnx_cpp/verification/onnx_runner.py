"""The converted model in ONNX Runtime."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from .failure import INVALID_INPUT, Failure, require
from .levels import clamped
from .onnx_file import COMPUTED, ELEMENT_TYPES, with_fed_values, with_outputs
from .plan import Plan, Value
from .runner import Arrays, Rejected, gist, working_folder


class OnnxRunner:
    def __init__(self, plan: Plan, path: Path) -> None:
        self.title = f"ONNX Runtime {onnxruntime.__version__}"
        # For builds that don't heed the environment variable.
        onnxruntime.disable_telemetry_events()
        self.warnings: list[str] = []
        self.plan = plan
        self.path = path
        self.isolating_session: Any = None
        if plan.needs_extensions:
            require("onnxruntime_extensions")
        try:
            self.inner_outputs = plan.exported.get("inner_outputs", [])
            self.session = self.open(self.inner_outputs)
        except Exception as error:
            message = f"{self.title} can't load {path}: {gist(error)}"
            raise Failure(INVALID_INPUT, message) from error

    def open(self, more_outputs: list[str], fed: Mapping[str, str] | None = None) -> Any:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", "."
        )
        if self.plan.needs_extensions:
            extensions = importlib.import_module("onnxruntime_extensions")
            options.register_custom_ops_library(extensions.get_library_path())
        model = self.path.read_bytes()
        if fed:
            # Its fused integer kernels saturate on some processors.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            model = with_fed_values(model, fed)
        model = with_outputs(model, more_outputs)
        with working_folder(self.path.resolve().parent):
            return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    @functools.cached_property
    def session_with_layers(self) -> Any:
        outputs = {value.name for value in self.plan.outputs}
        try:
            layers = [layer.name for layer in self.plan.layers if layer.name not in outputs]
            return self.open(layers + self.inner_outputs)
        except Exception as error:
            raise Rejected(gist(error)) from error

    def outputs(self, inputs: Arrays) -> Arrays:
        return run(self.session, [value.name for value in self.plan.outputs], inputs)

    def isolated_layers(self, inputs: Arrays, given: list[Value]) -> Arrays:
        """Each of the given layers, as computed from those before it."""
        inputs = {value.name: inputs[value.name] for value in (*self.plan.inputs, *given)}
        names = [layer.name + COMPUTED for layer in given]
        try:
            self.isolating_session = self.isolating_session or self.open(
                names, {layer.name: inputs[layer.name].dtype.name for layer in given}
            )
        except Exception as error:
            raise Rejected(gist(error)) from error
        results = run(self.isolating_session, names, inputs)
        return {
            layer.name: clamped(results[layer.name + COMPUTED], layer.levels) for layer in given
        }

    def layers(self, inputs: Arrays) -> Arrays:
        given = [
            layer
            for layer in self.plan.layers
            if layer.name in inputs and layer.dtype in ELEMENT_TYPES
        ]
        if given and self.plan.exported:
            return self.isolated_layers(inputs, given)
        session = self.session_with_layers
        types = {output.name: output.type for output in session.get_outputs()}
        names = [layer.name for layer in self.plan.layers]
        return run(session, [name for name in names if fits_numpy(types[name])], inputs)


def fits_numpy(type_name: str) -> bool:
    return type_name.startswith("tensor(") and "bfloat16" not in type_name


def run(session: Any, names: list[str], inputs: Arrays) -> Arrays:
    try:
        return dict(zip(names, map(np.asarray, session.run(names, inputs))))
    except Exception as error:
        raise Rejected(gist(error)) from error
