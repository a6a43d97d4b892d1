"""TensorFlow, Keras and onnx are imported only by what needs them."""

from __future__ import annotations

import importlib
from typing import Any

from tf2onnx_cpp.errors import UsageError

# For a process of ours, before it loads the runtimes. Older OpenVINO heeds only CI.
NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "CI": "true",
}


def need(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise UsageError(f"this needs {package} ({error}); run 'pip install {package}'") from error
