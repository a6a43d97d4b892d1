"""The command `tf2onnx-cpp`. It is the binary, but can read Keras files first."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from tf2onnx_cpp.binary import binary_path, environment
from tf2onnx_cpp.errors import Error, UsageError
from tf2onnx_cpp.keras_models import load_keras_file, trace_keras_file
from tf2onnx_cpp.packages import NO_TELEMETRY
from tf2onnx_cpp.traces import save_trace


def take_flag(arguments: list[str], name: str) -> str | None:
    """Removes the flag from the list."""
    for index, argument in enumerate(arguments):
        flag, equals, value = argument.partition("=")
        if flag == "--":
            break
        if flag.replace("_", "-") == name:
            del arguments[index]
            if not equals and index == len(arguments):
                raise UsageError(f"{name} needs a value")
            return value if equals else arguments.pop(index)
    return None


def has_flag(arguments: list[str], *names: str) -> bool:
    return any(argument.partition("=")[0].replace("_", "-") in names for argument in arguments)


def run_on_keras_file(path: Path, arguments: list[str]) -> int:
    """The model goes through a SavedModel, named so that the default output has the file's name."""
    for flag in ("--output", "-o", "--report", "--output-frozen-graph", "--html", "--save-data"):
        output = take_flag(arguments.copy(), flag)
        if output and os.path.exists(output) and path.exists() and path.samefile(output):
            raise UsageError(f"{flag} is the model {path} itself; choose another path")
    # A trace holds its variables only weakly, so the model must stay in a variable.
    model = load_keras_file(path)
    trace = trace_keras_file(model, path)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, path.stem)
        save_trace(trace, saved)
        source = [f"--saved-model={saved}"]
        # A signature has no order, so we list the ports. Chosen outputs may not need all inputs.
        if not has_flag(arguments, "--inputs", "--outputs"):
            source += [f"--inputs={name}" for name in trace.inputs]
        if not has_flag(arguments, "--outputs"):
            source += [f"--outputs={name}" for name in trace.outputs]
        command = [binary_path(), arguments[0], *source, *arguments[1:]]
        code = subprocess.run(command, env=environment(), check=False).returncode
    return code if code >= 0 else 128 - code


def main(given: Sequence[str] | None = None) -> NoReturn:
    arguments = list(sys.argv[1:] if given is None else given)
    try:
        keras_file = take_flag(arguments, "--keras")
        if keras_file is not None and arguments:
            os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
            os.environ.update(NO_TELEMETRY)
            sys.exit(run_on_keras_file(Path(keras_file), arguments))
        # Python ignores these, and a program that it starts would too.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execve(binary_path(), ["tf2onnx-cpp", *arguments], environment())
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
