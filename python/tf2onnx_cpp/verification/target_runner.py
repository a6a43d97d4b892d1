"""The converted model in OpenVINO or OpenCV."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .failure import INVALID_INPUT, Failure
from .onnx_file import with_outputs
from .plan import Plan, Value
from .runner import Array, Arrays, Rejected, gist, working_folder

# Takes the inputs and the names of the outputs.
Model = Callable[[Arrays, list[str]], list[Array]]


def load_in_openvino(onnx: bytes) -> Model:
    core = importlib.import_module("openvino").Core()
    # Some processors would compute in 16 bits.
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    model = core.compile_model(core.read_model(onnx), "CPU", settings)
    read = {name for port in model.inputs for name in port.get_names()}

    def run(inputs: Arrays, names: list[str]) -> list[Array]:
        results = model({name: array for name, array in inputs.items() if name in read})
        return [results[model.output(name)] for name in names]

    return run


def load_in_opencv(onnx: bytes) -> Model:
    cv2 = importlib.import_module("cv2")
    net = cv2.dnn.readNetFromONNX(np.frombuffer(onnx, np.uint8))

    def run(inputs: Arrays, names: list[str]) -> list[Array]:
        for name, array in inputs.items():
            # OpenCV would take a third axis for the colours of an image.
            net.setInput(cv2.Mat(array, wrap_channels=False) if array.ndim == 3 else array, name)
        return [np.zeros(0) if each is None else np.array(each) for each in net.forward(names)]

    return run


LOADERS = {"openvino": load_in_openvino, "cv2": load_in_opencv}


def as_declared(array: Array, value: Value) -> Array:
    """OpenCV has fewer element types than ONNX, and may give a scalar or a vector more axes."""
    rank = len(value.shape) if value.shape is not None else None
    if rank is not None and rank < min(array.ndim, 2) and array.size == max(array.shape):
        array = array.reshape([-1] * rank)
    return array if value.dtype in ("", "unknown") else array.astype(value.dtype)


class TargetRunner:
    def __init__(self, plan: Plan, path: Path, runtime: str, module: str) -> None:
        version = importlib.import_module(module).__version__.partition("-")[0]
        self.title = f"{runtime} {version}"
        self.warnings: list[str] = []
        self.plan = plan
        self.path = path
        self.load = LOADERS[module]
        try:
            self.model = self.open([])
        except Rejected as error:
            raise Failure(
                INVALID_INPUT,
                f"{self.title} can't load {path}: {error}",
                f"Was it converted with --target {runtime.lower()}?",
            ) from error

    def open(self, more_outputs: list[str]) -> Model:
        try:
            onnx = with_outputs(self.path.read_bytes(), more_outputs)
            with working_folder(self.path.resolve().parent):
                return self.load(onnx)
        except Exception as error:
            raise Rejected(gist(error)) from error

    @functools.cached_property
    def model_with_layers(self) -> Model:
        outputs = {value.name for value in self.plan.outputs}
        return self.open([layer.name for layer in self.plan.layers if layer.name not in outputs])

    def outputs(self, inputs: Arrays) -> Arrays:
        return run(self.model, self.plan.outputs, inputs)

    def layers(self, inputs: Arrays) -> Arrays:
        return run(self.model_with_layers, self.plan.layers, inputs)


def run(model: Model, values: list[Value], inputs: Arrays) -> Arrays:
    try:
        results = model(inputs, [value.name for value in values])
    except Exception as error:
        raise Rejected(gist(error)) from error
    return {value.name: as_declared(array, value) for value, array in zip(values, results)}
