"""TensorFlow, Keras and onnx are imported only by what needs them."""

from __future__ import annotations

import importlib
from typing import Any

from tf2onnx_cpp.errors import UsageError


def need(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise UsageError(f"this needs {package} ({error}); run 'pip install {package}'") from error
