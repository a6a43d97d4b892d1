"""For `python -m`: the process becomes the binary."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from tf2onnx_cpp.binary import binary_path, environment
from tf2onnx_cpp.errors import Error


def main(arguments: Sequence[str]) -> NoReturn:
    # Python ignores these, and a program that it starts would too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(binary_path(), ["tf2onnx-cpp", *arguments], environment())
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
