"""Tracing models of Keras 2 and Keras 3."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tf2onnx_cpp.errors import UsageError
from tf2onnx_cpp.packages import need
from tf2onnx_cpp.printable import printable
from tf2onnx_cpp.traces import Trace, named_results, trace_of


def own_signature(model: Any) -> list[Any]:
    tf = need("tensorflow")
    if not getattr(model, "inputs", None):
        raise UsageError(
            f"the model {printable(model.name)} declares no inputs; "
            "give from_keras an input_signature"
        )

    def spec_of(tensor: Any) -> Any:
        return tf.TensorSpec(tensor.shape, tensor.dtype, tensor.name.split(":")[0])

    specs = tf.nest.map_structure(spec_of, getattr(model, "input", model.inputs))
    return list(specs) if isinstance(specs, (list, tuple)) else [specs]


def output_names(model: Any, function: Any) -> list[str]:
    results = named_results(function)
    names = list(getattr(model, "output_names", None) or [])
    if not names and type(model).__name__ == "Sequential":
        names = [model.layers[-1].name]
    if len(names) == len(results):
        return names
    if isinstance(function.structured_outputs, dict):
        return [name for name, _ in results]
    return [f"output_{number + 1}" for number in range(len(results))]


def trace_keras(model: Any, input_signature: Sequence[Any] | None = None) -> Trace:
    tf = need("tensorflow")
    if (
        type(model).__module__.startswith("keras.")
        and need("keras").backend.backend() != "tensorflow"
    ):
        raise UsageError("Keras has to run on TensorFlow; set KERAS_BACKEND=tensorflow")

    def call(*args: Any) -> Any:
        return model(args[0] if len(args) == 1 else list(args), training=False)

    signature = own_signature(model) if input_signature is None else input_signature
    function = tf.function(call).get_concrete_function(*signature)
    return trace_of(function, output_names(model, function))
