"""Why nothing could be compared. This module needs no package, so that it can say which to get."""

from __future__ import annotations

import importlib.util
import shlex
import sys

from tf2onnx_cpp.printable import printable

WRONG_USAGE = 2
INVALID_INPUT = 3
UNSUPPORTED = 4
CANNOT_WRITE = 6
PIP_NAMES = {
    "ai_edge_litert": "ai-edge-litert",
    "cv2": "opencv-python-headless",
    "onnxruntime_extensions": "onnxruntime-extensions",
}


class Failure(Exception):
    def __init__(self, exit_code: int, *lines: str) -> None:
        super().__init__("\n".join(map(printable, lines)))
        self.exit_code = exit_code


def require(*packages: str) -> None:
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    if missing:
        raise missing_packages(missing, f"lacks {' and '.join(missing)}")


def missing_packages(packages: list[str], problem: str) -> Failure:
    names = " ".join(PIP_NAMES.get(package, package) for package in packages)
    lines = [
        f"{sys.executable} {problem}. Name another Python with --python, or run",
        f"  {shlex.quote(sys.executable)} -m pip install {names}",
    ]
    if "tensorflow" in packages:
        lines.append("TensorFlow is not needed with a --data file that holds the expected outputs.")
    return Failure(WRONG_USAGE, *lines)
