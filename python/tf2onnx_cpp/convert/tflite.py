"""The arguments of `from_tflite` as our options. Only the file knows its inputs and outputs."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence

from tf2onnx_cpp.convert.arguments import Arguments
from tf2onnx_cpp.errors import ConversionWarning
from tf2onnx_cpp.on_paths import convert
from tf2onnx_cpp.options import ConvertOptions
from tf2onnx_cpp.records import Tensor

Ports = dict[str, str]


def escaped(name: str) -> str:
    """A TFLite tensor's name may hold what a flag takes for a list or a shape."""
    return re.sub(r"[][,\\]|^ | $", r"\\\g<0>", name)


def ports_of(options: ConvertOptions) -> tuple[Ports, Ports]:
    """The tensors of the inputs and outputs, by the names that they would get."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConversionWarning)
        report = convert(**options | {"dry_run": True, "large_model": False})
    tensors = {value["name"]: value["source_tensor"] or "" for value in report["values"]}
    state = {name for each in report["state"] for name in each.values()}

    def side(ports: list[Tensor]) -> Ports:
        names = [port["name"] for port in ports if port["name"] not in state]
        return {escaped(name): tensors.get(name, name) for name in names}

    return side(report["inputs"]), side(report["outputs"])


def tflite_options(
    arguments: Arguments,
    source: ConvertOptions,
    input_names: Sequence[str],
    output_names: Sequence[str],
) -> ConvertOptions:
    inputs, outputs = (
        {escaped(name): name for name in names} for names in (input_names, output_names)
    )
    lacks_inputs = not inputs and (arguments.inputs_as_nchw or arguments.shape_override)
    if lacks_inputs or (not outputs and arguments.outputs_as_nchw):
        given: ConvertOptions = {"inputs": list(inputs), "outputs": list(outputs)}
        own_inputs, own_outputs = ports_of(arguments.options_without_ports() | source | given)
        inputs, outputs = inputs or own_inputs, outputs or own_outputs
    return arguments.options(inputs, outputs) | source
