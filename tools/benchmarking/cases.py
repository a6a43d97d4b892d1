"""Where a benchmark model and its reference results are kept."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "build/release/tf2onnx-cpp"
OPSET = 18
# The error allowed, as a part of the largest expected value.
TOLERANCE = 1e-3
# Where each layer rounds its input to 255 levels, a rounding error can move a value by a level.
INT8_TOLERANCE = 2e-2


def is_close(got: Any, want: Any, tolerance: float = TOLERANCE) -> bool:
    return bool(
        got.shape == want.shape and np.abs(got - want).max() <= tolerance * np.abs(want).max()
    )


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def saved_model(self) -> Path:
        return self.folder / "saved_model"

    @property
    def graphdef(self) -> Path:
        return self.folder / "frozen.pb"

    @property
    def tflite(self) -> Path:
        return self.folder / "model.tflite"

    @property
    def keras_file(self) -> Path:
        return self.folder / "model.keras"

    @property
    def tolerance_file(self) -> Path:
        """For a quantized TFLite model: how far LiteRT's two sets of kernels are apart on it."""
        return self.folder / "tolerance.txt"

    @property
    def reference(self) -> Path:
        """An `input` and the `output` of TensorFlow or LiteRT. It is written last."""
        return self.folder / "reference.npz"

    def make(self) -> Case:
        if not self.reference.exists():
            print(f"Making {self.folder.name}", file=sys.stderr)
            # TensorFlow's memory and threads must be gone before anything is measured.
            subprocess.run([sys.executable, "-m", "benchmarking.models", self.folder], check=True)
        return self

    def flags(self, output: Path) -> list[str]:
        """Both converters get the same."""
        source = ["--saved-model", str(self.saved_model)]
        if self.graphdef.exists():
            source = [
                "--graphdef",
                str(self.graphdef),
                "--inputs",
                "x:0",
                "--outputs",
                "Identity:0",
            ]
        if self.tflite.exists():
            source = ["--tflite", str(self.tflite)]
        return [*source, "--opset", str(OPSET), "--output", str(output)]

    def our_command(self, output: Path) -> list[str]:
        return [str(BINARY), "convert", "-q", *self.flags(output)]

    def peer_command(self, output: Path) -> list[str]:
        return [sys.executable, "-m", "tf2onnx.convert", *self.flags(output)]

    def matches_tensorflow(self, session: Any) -> bool:
        reference = np.load(self.reference)
        name = "x:0" if self.graphdef.exists() else session.get_inputs()[0].name
        (got,) = session.run(None, {name: reference["input"]})
        tolerance = INT8_TOLERANCE if self.folder.name.startswith("int8") else TOLERANCE
        if self.tolerance_file.exists():
            tolerance = float(self.tolerance_file.read_text())
        return is_close(got, reference["output"], tolerance)

    def check(self, model: Path, session: Any) -> Any:
        if not self.matches_tensorflow(session):
            sys.exit(f"error: {model} does not give TensorFlow's results")
        return session


def open_session(model: Path, optimize: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # With more, the spinning threads of one session would slow down the other.
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
