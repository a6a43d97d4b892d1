"""Finds the binary. It runs as a child process, as its protobuf would clash with TensorFlow's."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from tf2onnx_cpp.errors import UsageError

PACKAGE = Path(__file__).resolve().parent


def binary_path() -> str:
    chosen = os.environ.get("TF2ONNX_CPP_BINARY")
    in_wheel, in_checkout = PACKAGE / "bin", PACKAGE.parent.parent / "build/release"
    places = [Path(chosen)] if chosen else [in_wheel / "tf2onnx-cpp", in_checkout / "tf2onnx-cpp"]
    for place in places:
        if place.is_file():
            return str(place.absolute())
    way_out = "correct $TF2ONNX_CPP_BINARY" if chosen else "install the wheel, or run tools/run"
    raise UsageError(f"{places[0]} is missing; {way_out}")


def environment() -> dict[str, str]:
    """`verify` then uses this Python, which is where the extra [verify] puts its packages."""
    return {"TF2ONNX_CPP_PYTHON": sys.executable, **os.environ}
