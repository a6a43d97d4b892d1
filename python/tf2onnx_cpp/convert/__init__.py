"""Python tf2onnx's functions, with their arguments and results. See docs/python-api.md."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tf2onnx_cpp.convert.arguments import Arguments, Shapes, port_named
from tf2onnx_cpp.convert.results import ExternalTensorStorage, Result, convert_to_proto
from tf2onnx_cpp.convert.tflite import tflite_options
from tf2onnx_cpp.errors import UsageError
from tf2onnx_cpp.keras_models import trace_keras
from tf2onnx_cpp.options import ConvertOptions, FilePath
from tf2onnx_cpp.traces import Trace, save_trace, trace_of

__all__ = ["ExternalTensorStorage", "from_function", "from_graph_def", "from_keras", "from_tflite"]


def convert_trace(trace: Trace, arguments: Arguments, output_path: FilePath | None) -> Result:
    options = arguments.options(trace.inputs, trace.outputs)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "traced")
        save_trace(trace, source)
        return convert_to_proto(source, output_path, options, Path(folder))


def from_keras(
    model: Any,
    input_signature: Sequence[Any] | None = None,
    opset: int | None = None,
    custom_ops: Mapping[str, str] | None = None,
    custom_op_handlers: object = None,
    custom_rewriter: object = None,
    inputs_as_nchw: Sequence[str] | None = None,
    outputs_as_nchw: Sequence[str] | None = None,
    extra_opset: Sequence[Any] | None = None,
    shape_override: Shapes | None = None,
    target: str | Sequence[str] | None = None,
    large_model: bool = False,
    output_path: FilePath | None = None,
    optimizers: object = None,
    *,
    reset_state: bool = False,
    allow_float32: bool = False,
    features_as_inputs: bool = False,
) -> Result:
    """Converts a model of Keras 2 or 3, as it runs with training=False."""
    arguments = Arguments.among(locals())
    return convert_trace(trace_keras(model, input_signature), arguments, output_path)


def from_function(
    function: Any,
    input_signature: Sequence[Any] | None = None,
    opset: int | None = None,
    custom_ops: Mapping[str, str] | None = None,
    custom_op_handlers: object = None,
    custom_rewriter: object = None,
    inputs_as_nchw: Sequence[str] | None = None,
    outputs_as_nchw: Sequence[str] | None = None,
    extra_opset: Sequence[Any] | None = None,
    shape_override: Shapes | None = None,
    target: str | Sequence[str] | None = None,
    large_model: bool = False,
    output_path: FilePath | None = None,
    *,
    reset_state: bool = False,
    allow_float32: bool = False,
    features_as_inputs: bool = False,
) -> Result:
    """Converts a tf.function, with the variables and tables that it uses."""
    arguments = Arguments.among(locals())
    if not hasattr(function, "get_concrete_function"):
        raise UsageError("from_function takes a tf.function; wrap the function in one")
    if input_signature is None and function.input_signature is None:
        raise UsageError("from_function needs an input_signature")
    trace = trace_of(function.get_concrete_function(*(input_signature or [])))
    return convert_trace(trace, arguments, output_path)


def from_graph_def(
    graph_def: Any,
    name: str | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset: int | None = None,
    custom_ops: Mapping[str, str] | None = None,
    custom_op_handlers: object = None,
    custom_rewriter: object = None,
    inputs_as_nchw: Sequence[str] | None = None,
    outputs_as_nchw: Sequence[str] | None = None,
    extra_opset: Sequence[Any] | None = None,
    shape_override: Shapes | None = None,
    target: str | Sequence[str] | None = None,
    large_model: bool = False,
    tensors_to_rename: Mapping[str, str] | None = None,
    output_path: FilePath | None = None,
    *,
    reset_state: bool = False,
    allow_float32: bool = False,
    features_as_inputs: bool = False,
) -> Result:
    """Converts a frozen GraphDef. `name` stands for it in messages."""
    arguments = Arguments.among(locals())
    if not input_names or not output_names:
        raise UsageError("from_graph_def needs input_names and output_names")
    inputs, outputs = ({each: each for each in names} for names in (input_names, output_names))
    options = arguments.options(inputs, outputs)
    if tensors_to_rename:
        ports = {**inputs, **outputs}
        for old, new in tensors_to_rename.items():
            ports[port_named(old, {**inputs, **outputs}, "tensors_to_rename")] = new
        options["rename_inputs"] = [ports[each] for each in inputs]
        options["rename_outputs"] = [ports[each] for each in outputs]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, f"{Path(name or 'graph').name}.pb")
        source.write_bytes(graph_def.SerializeToString())
        return convert_to_proto(source, output_path, options, Path(folder))


def from_tflite(
    tflite_path: FilePath,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset: int | None = None,
    custom_ops: Mapping[str, str] | None = None,
    custom_op_handlers: object = None,
    custom_rewriter: object = None,
    inputs_as_nchw: Sequence[str] | None = None,
    outputs_as_nchw: Sequence[str] | None = None,
    extra_opset: Sequence[Any] | None = None,
    shape_override: Shapes | None = None,
    target: str | Sequence[str] | None = None,
    large_model: bool = False,
    output_path: FilePath | None = None,
    *,
    reset_state: bool = False,
    allow_float32: bool = False,
    signature_def: str | None = None,
    use_graph_names: bool = False,
    bundle_model: str | None = None,
    dequantize: bool = False,
) -> Result:
    """Converts a .tflite file, or a model of a .task bundle. It needs no TensorFlow."""
    arguments = Arguments.among(locals())
    if not tflite_path:
        raise UsageError("from_tflite needs a tflite_path")
    source: ConvertOptions = {
        "tflite": tflite_path,
        "signature_def": signature_def,
        "use_graph_names": use_graph_names,
        "bundle_model": bundle_model,
        "dequantize": dequantize,
    }
    options = tflite_options(arguments, source, input_names or [], output_names or [])
    with tempfile.TemporaryDirectory() as folder:
        return convert_to_proto(None, output_path, options, Path(folder))
