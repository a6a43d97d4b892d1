"""Finds the binary. It runs as a child process, as its protobuf would clash with TensorFlow's."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from tf2onnx_cpp.errors import UsageError

PACKAGE = Path(__file__).resolve().parent


def usual_place() -> Path:
    checkout = PACKAGE.parent.parent
    if (checkout / "src/cli").is_dir():
        return checkout / "build/release/tf2onnx-cpp"
    # The wheel's prefix: the folder of --target, or one above lib/pythonX.Y/site-packages.
    prefixes = (folder for folder in PACKAGE.parents if (folder / "libexec/tf2onnx-cpp").is_dir())
    return next(prefixes, Path(sys.prefix)) / "bin/tf2onnx-cpp"


def binary_path() -> str:
    chosen = os.environ.get("TF2ONNX_CPP_BINARY")
    place = Path(chosen) if chosen else usual_place()
    if place.is_file():
        return str(place.absolute())
    way_out = "correct $TF2ONNX_CPP_BINARY" if chosen else "install the wheel, or run tools/run"
    raise UsageError(f"{place} is missing; {way_out}")


def environment() -> dict[str, str]:
    """`verify` then uses this Python, which is where the extra [verify] puts its packages."""
    return {"TF2ONNX_CPP_PYTHON": sys.executable, **os.environ}
