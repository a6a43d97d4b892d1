"""Converts TensorFlow models to ONNX. docs/python-api.md describes this package."""

# The submodule has to come first: importing it later would replace the function of its name.
from tf2onnx_cpp.convert import from_function, from_graph_def, from_keras, from_tflite
from tf2onnx_cpp.errors import (
    ConversionWarning,
    Error,
    InvalidInputError,
    MismatchError,
    UnsupportedError,
    UsageError,
    WriteError,
)
from tf2onnx_cpp.on_paths import convert as convert_path
from tf2onnx_cpp.on_paths import export, inspect, verify
from tf2onnx_cpp.records import Inspection, Report
from tf2onnx_cpp.state import first_state


class Converter:
    """Converts a path. It has the `from_*` functions too, as `tf2onnx.convert` does."""

    __call__ = staticmethod(convert_path)
    from_function = staticmethod(from_function)
    from_graph_def = staticmethod(from_graph_def)
    from_keras = staticmethod(from_keras)
    from_tflite = staticmethod(from_tflite)


convert = Converter()

__all__ = [
    "ConversionWarning",
    "Error",
    "Inspection",
    "InvalidInputError",
    "MismatchError",
    "Report",
    "UnsupportedError",
    "UsageError",
    "WriteError",
    "convert",
    "export",
    "first_state",
    "from_function",
    "from_graph_def",
    "from_keras",
    "from_tflite",
    "inspect",
    "verify",
]
