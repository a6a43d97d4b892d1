"""Reads the plan, picks the runtimes, and leaves the results as files for the binary."""

from __future__ import annotations

import argparse
import dataclasses
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from tf2onnx_cpp.packages import NO_TELEMETRY

from .failure import CANNOT_WRITE, UNSUPPORTED, WRONG_USAGE, Failure, missing_packages, require
from .plan import KerasSource, Plan, TfliteSource

if TYPE_CHECKING:
    from .keras_runner import KerasRunner
    from .runner import Runner, SourceRunner
    from .samples import Sample

    # The reference, the model to check, and the samples of --data.
    Sides = tuple[Runner | None, Runner, list[Sample] | None]

# For one run on inputs that were made up.
LOOP_SECONDS = 60
MODULES = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "OpenCV": "cv2"}


def isolate(folder: Path) -> None:
    """The runtimes compute with their defaults, on the CPU. They report and leave nothing."""
    for name in (
        "ORT_LOAD_CONFIG_FROM_MODEL",
        "TF_ENABLE_ONEDNN_OPTS",
        "TF_USE_LEGACY_KERAS",
        "TF_XLA_FLAGS",
    ):
        os.environ.pop(name, None)
    os.environ.update(
        NO_TELEMETRY,
        CUDA_VISIBLE_DEVICES="-1",
        KERAS_BACKEND="tensorflow",
        KERAS_HOME=str(folder),
        OPENCV_LOG_LEVEL="SILENT",
        TF_CPP_MIN_LOG_LEVEL="3",
        TMPDIR=str(folder),
    )


def load(*packages: str) -> None:
    require(*packages)
    for name in packages:
        try:
            importlib.import_module(name)
        except Exception as error:
            raise missing_packages([name], f"can't import {name} ({error})") from error


def needs_reference(plan: Plan, samples: list[Sample] | None) -> bool:
    return samples is None or plan.asks_for_layers or not all(sample.expected for sample in samples)


def open_in_target(plan: Plan, paths: argparse.Namespace) -> Runner:
    module = MODULES[paths.runtime]
    if module == "onnxruntime":
        from .onnx_runner import OnnxRunner

        return OnnxRunner(plan, paths.onnx)
    from .target_runner import TargetRunner

    return TargetRunner(plan, paths.onnx, paths.runtime, module)


def open_source(plan: Plan, paths: argparse.Namespace) -> Runner:
    if isinstance(plan.source, KerasSource):
        from .keras_runner import KerasRunner

        return KerasRunner(plan, paths.graph, paths.checkpoint, paths.plan.parent)
    if isinstance(plan.source, TfliteSource):
        from .tflite_runner import TfliteRunner

        return TfliteRunner(plan, paths.graph, None if paths.data else LOOP_SECONDS)
    from .tf_runner import TensorFlowRunner

    runner = TensorFlowRunner(plan, paths.graph, paths.checkpoint)
    if not paths.data:
        runner.session.limit_loops(LOOP_SECONDS)
    return runner


def open_conversion(plan: Plan, paths: argparse.Namespace) -> Sides:
    framework = "ai_edge_litert" if isinstance(plan.source, TfliteSource) else "tensorflow"
    load("numpy", MODULES[paths.runtime], *([] if paths.data else [framework]))
    from . import data_file

    samples = data_file.read(paths.data, plan) if paths.data else None
    reference = None
    if needs_reference(plan, samples):
        if plan.source is None:
            raise Failure(
                WRONG_USAGE,
                f"{paths.data} holds no expected outputs, so name the source model too",
            )
        load(framework)
        reference = open_source(plan, paths)
    return reference, open_in_target(plan, paths), samples


def open_export(plan: Plan, paths: argparse.Namespace) -> Sides:
    runtime = "ai_edge_litert" if plan.exported["format"] == "TFLite" else "tensorflow"
    load("numpy", runtime, *([] if paths.data else ["onnxruntime"]))
    from .exported import ExportedRunner
    from .stacked_samples import read_runs

    candidate = ExportedRunner(plan, paths.graph)
    channels_last = [name for name, order in candidate.input_orders.items() if order]
    samples = read_runs(paths.data, plan, channels_last) if paths.data else None
    if not needs_reference(plan, samples):
        return None, candidate, samples
    load("onnxruntime")
    from .onnx_runner import OnnxRunner

    return OnnxRunner(plan, paths.onnx), candidate, samples


def verify(plan: Plan, paths: argparse.Namespace) -> dict[str, Any]:
    # Modules are imported only once their packages are known to be there.
    sides = (open_export if plan.exported else open_conversion)(plan, paths)
    from . import data_file, page, procedure, quantized_export

    by_error = plan.exported.get("is_quantized") and plan.rtol is None and plan.atol is None
    findings, samples = (quantized_export if by_error else procedure).verify(plan, *sides)
    reference, candidate, _ = sides
    if reference is not None and isinstance(plan.source, KerasSource):
        if not findings.passed:
            findings.warnings += cast("KerasRunner", reference).likely_causes
    elif (
        reference is not None and not (plan.exported or paths.data) and findings.has_wrong_output()
    ):
        cast("SourceRunner", reference).stop_rewriting()
        if procedure.agree(plan, reference, candidate, samples):
            findings.warnings.append(
                f"the outputs match once {reference.title} does not rewrite the graph, so its "
                "own optimizations are the likely cause of the difference"
            )
    if paths.save_data:
        data_file.write(paths.save_data, samples)
    if paths.html:
        paths.html.write_text(page.render(plan, findings), "utf-8", "backslashreplace")
    return dataclasses.asdict(findings)


def carry_out(fields: dict[str, Any], paths: argparse.Namespace) -> dict[str, Any]:
    if paths.calibrate:
        load("numpy", "ai_edge_litert")
        from .calibration import measure

        return measure(fields, paths.plan.parent, paths.data)
    if not paths.trace:
        return verify(Plan.parse(fields), paths)
    if importlib.util.find_spec("tensorflow") is None:
        raise Failure(
            WRONG_USAGE,
            f"--run-keras-code needs tensorflow, which {sys.executable} lacks; install it with "
            "pip, or name another Python in $TF2ONNX_CPP_PYTHON",
        )
    load("tensorflow")
    from .keras_tracing import trace_file

    return trace_file(KerasSource(**fields), paths.graph, paths.checkpoint, paths.trace)


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("plan", "result", "onnx", "graph", "checkpoint", "data", "save-data", "html"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--runtime")
    # For --run-keras-code: nothing is compared, and the model is saved there as a SavedModel.
    parser.add_argument("--trace", type=Path)
    # For --quantize: the plan is that of calibration.py.
    parser.add_argument("--calibrate", action="store_true")
    paths = parser.parse_args()
    paths.result.touch()
    isolate(paths.plan.parent)
    try:
        result = carry_out(json.loads(paths.plan.read_bytes()), paths)
    except Failure as failure:
        result = {"exit_code": failure.exit_code, "error": str(failure)}
    except OSError as error:
        message = f"can't use the temporary folder {paths.plan.parent}: {error}; set TMPDIR"
        result = {"exit_code": CANNOT_WRITE, "error": message}
    except MemoryError:
        result = {"exit_code": UNSUPPORTED, "error": "verifying needs more memory than there is"}
    text = json.dumps(result, ensure_ascii=False, allow_nan=False)
    paths.result.write_text(text, "utf-8", "replace")
