"""The arguments of `from_tflite` as our options. Only the file knows its inputs and outputs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import cast

from tf2onnx_cpp.convert.arguments import Arguments, port_named, shape_text
from tf2onnx_cpp.on_paths import inspect
from tf2onnx_cpp.options import ConvertOptions, SourceOptions


def escaped(names: Sequence[str] | None) -> list[str]:
    """A TFLite tensor's name may hold what a flag takes for a list or a shape."""
    return [re.sub(r"[][,\\]|^ | $", r"\\\g<0>", name) for name in names or []]


def inputs_of(source: SourceOptions) -> list[str]:
    found = inspect(**source)
    state = {each["input"] for each in found["state"]}
    return [each["name"] for each in found["inputs"] if each["name"] not in state]


def shaped_inputs(arguments: Arguments, source: SourceOptions, names: Sequence[str]) -> list[str]:
    if not arguments.shape_override:
        return escaped(names)
    # A shape may be given by an input's key or by its tensor.
    keys = names or inputs_of(source)
    tensors = dict(zip(keys, names or inputs_of({**source, "use_graph_names": True})))
    shaped = dict(zip(tensors, escaped(list(tensors))))
    for name, sizes in arguments.shape_override.items():
        shaped[port_named(name, tensors, "shape_override")] += shape_text(sizes)
    return list(shaped.values())


def tflite_options(
    arguments: Arguments, source: SourceOptions, inputs: Sequence[str], outputs: Sequence[str]
) -> ConvertOptions:
    options = cast("ConvertOptions", {**arguments.options_without_ports(), **source})
    options["outputs"] = escaped(outputs)
    options["inputs"] = shaped_inputs(arguments, {**source, "outputs": escaped(outputs)}, inputs)
    options["inputs_as_nchw"] = escaped(arguments.inputs_as_nchw)
    options["outputs_as_nchw"] = escaped(arguments.outputs_as_nchw)
    return options
