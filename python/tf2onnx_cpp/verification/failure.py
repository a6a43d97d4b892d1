"""Why nothing could be compared. This module needs no package, so that it can say which to get."""

from __future__ import annotations

import importlib.util
import shlex
import sys

WRONG_USAGE = 2
INVALID_INPUT = 3
UNSUPPORTED = 4
CANNOT_WRITE = 6


class Failure(Exception):
    def __init__(self, exit_code: int, message: str) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def require(*packages: str) -> None:
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    if missing:
        raise missing_packages(missing, f"lacks {' and '.join(missing)}")


def missing_packages(packages: list[str], problem: str) -> Failure:
    message = (
        f"{sys.executable} {problem}. Name another Python with --python, or run\n"
        f"  {shlex.quote(sys.executable)} -m pip install {' '.join(packages)}"
    )
    if "tensorflow" in packages:
        message += "\nTensorFlow is not needed with a --data file that holds the expected outputs."
    return Failure(WRONG_USAGE, message)
