"""The commands as functions."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tf2onnx_cpp.binary import binary_path, environment
from tf2onnx_cpp.errors import ConversionWarning, Error, WriteError, error_for
from tf2onnx_cpp.options import (
    ConvertOptions,
    ExportOptions,
    FilePath,
    SourceOptions,
    VerifyOptions,
    flags_for,
)
from tf2onnx_cpp.records import Inspection, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack


def convert(
    model: FilePath | None = None, output: FilePath | None = None, **options: Unpack[ConvertOptions]
) -> Report:
    """Converts a model of any format; by default to its name with .onnx."""
    require_known(options, ConvertOptions)
    return run_with_report("convert", model, {**options, "output": output}, options.get("report"))


def export(
    model: FilePath,
    output: FilePath | None = None,
    *,
    to: Literal["saved-model", "graphdef", "tflite"] | None = None,
    **options: Unpack[ExportOptions],
) -> Report:
    """Converts an ONNX file. Without `to`, the ending of `output` must tell the format."""
    require_known(options, ExportOptions)
    flags = {**options, "output": output, "to": to}
    return run_with_report("export", model, flags, options.get("report"))


def verify(model: FilePath | None, onnx: FilePath, **options: Unpack[VerifyOptions]) -> Report:
    """Raises MismatchError if the results differ.

    `model` is the source, or what `export` made of `onnx`. It may be None with `tflite`,
    `tfjs`, `keras`, or `data` that holds the outputs.
    """
    require_known(options, VerifyOptions)
    return run_with_report("verify", model, {**options, "onnx": onnx}, options.get("report"))


def inspect(
    model: FilePath | None = None, *, nodes: str | None = None, **options: Unpack[SourceOptions]
) -> Inspection:
    """Describes a model, also one that can't be converted."""
    require_known(options, SourceOptions)
    result = run("inspect", model, {**options, "nodes": nodes, "json": True})
    if result.returncode != 0:
        raise failure_of(result)
    inspection: Inspection = json.loads(result.stdout)
    return inspection


def require_known(options: Mapping[str, object], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")


def run(
    command: str, model: FilePath | None, options: Mapping[str, object]
) -> subprocess.CompletedProcess[str]:
    source = [] if model is None else ["--", os.fspath(model)]
    return subprocess.run(
        [binary_path(), command, *flags_for(options), *source],
        env=environment(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def failure_of(result: subprocess.CompletedProcess[str]) -> Error:
    message = result.stderr.split("error: ", 1)[-1].strip()
    if result.returncode < 0:
        message = f"the converter was ended by signal {-result.returncode}"
    return error_for(result.returncode, message)


def is_stream(path: Path) -> bool:
    """We can't read a report back from such a path, and the child has its own /dev/stdout."""
    is_open_file = re.match(r"/dev/(std|fd/)|/proc/.*/fd/", os.path.abspath(path))
    return bool(is_open_file) or (path.exists() and not path.is_file() and not path.is_dir())


def run_with_report(
    command: str, model: FilePath | None, options: Mapping[str, object], kept: FilePath | None
) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        stream = Path(kept) if kept is not None and is_stream(Path(kept)) else None
        path = Path(folder, "report.json") if kept is None or stream else Path(kept)
        earlier = path.stat().st_ino if path.exists() else None
        result = run(command, model, {**options, "report": path, "quiet": True})
        if not path.is_file() or path.stat().st_ino == earlier:
            raise failure_of(result)
        report: Report = json.loads(path.read_bytes())
        if stream:
            try:
                with stream.open("ab") as file:
                    file.write(path.read_bytes())
            except OSError as error:
                raise WriteError(f"can't write {stream}: {error.strerror}", report) from error
    for message in report["warnings"]:
        warnings.warn(message, ConversionWarning, stacklevel=3)
    if result.returncode != 0:
        message = "\n".join([*report["errors"], result.stdout]).strip()
        raise error_for(result.returncode, message, report)
    return report
