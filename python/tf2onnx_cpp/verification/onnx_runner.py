"""The converted model in ONNX Runtime."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from .failure import INVALID_INPUT, Failure, require
from .onnx_file import with_outputs
from .plan import Plan
from .runner import Arrays, Rejected, gist, working_folder


class OnnxRunner:
    def __init__(self, plan: Plan, path: Path) -> None:
        self.title = f"ONNX Runtime {onnxruntime.__version__}"
        # For builds that don't heed the environment variable.
        onnxruntime.disable_telemetry_events()
        self.warnings: list[str] = []
        self.plan = plan
        self.path = path
        if plan.needs_extensions:
            require("onnxruntime_extensions")
        try:
            self.inner_outputs = plan.exported.get("inner_outputs", [])
            self.session = self.open(self.inner_outputs)
        except Exception as error:
            message = f"{self.title} can't load {path}: {gist(error)}"
            raise Failure(INVALID_INPUT, message) from error

    def open(self, more_outputs: list[str]) -> Any:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", "."
        )
        if self.plan.needs_extensions:
            extensions = importlib.import_module("onnxruntime_extensions")
            options.register_custom_ops_library(extensions.get_library_path())
        model = with_outputs(self.path, more_outputs)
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

    def layers(self, inputs: Arrays) -> Arrays:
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
