"""Runs an ONNX model in the pinned ONNX Runtime and in the older one, with default settings."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import onnx
import onnxruntime

from random_graphs.program import Array
from random_graphs.verdicts import Ended, Verdict, gist
from random_graphs.worker import Worker, WorkerLost

NEWEST_OPSETS = {"older": 26, "newest": 28}


def start_runtimes() -> dict[str, Worker]:
    return {"older": Worker(os.environ["TF2ONNX_CPP_OLDER_PYTHON"]), "newest": Worker()}


def options_for(path: Path) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    model = onnx.load(path, load_external_data=False)
    if any(opset.domain == "ai.onnx.contrib" for opset in model.opset_import):
        import onnxruntime_extensions

        options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
    return options


def run_here(path: Path, feeds: Mapping[str, Array]) -> list[Array]:
    options = options_for(path)
    verdict = Verdict.FAILS_TO_LOAD
    try:
        session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        verdict = Verdict.FAILS_TO_RUN
        return list(session.run(None, dict(feeds)))
    except Exception as error:
        # The runtime's exceptions share no other base.
        raise Ended(verdict, gist(str(error).split(" : ", 3)[-1]), str(error)) from None


def run_in(worker: Worker, path: Path, feeds: Mapping[str, Array]) -> list[Array]:
    try:
        return worker.call(run_here, path, feeds)
    except WorkerLost as error:
        raise Ended(Verdict.FAILS_TO_RUN, str(error)) from error
