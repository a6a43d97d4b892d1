"""The keyword arguments of the commands: their flags, with _ for -."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Union

FilePath = Union[str, "os.PathLike[str]"]
# One text with commas, or its items.
Names = Union[str, Sequence[str]]


class PartOptions(TypedDict, total=False):
    inputs: Names | None
    outputs: Names | None
    batch: int | None
    patch: FilePath | None


class SourceOptions(PartOptions, total=False):
    checkpoint: FilePath | None
    tflite: FilePath | None
    tfjs: FilePath | None
    keras: FilePath | None
    weights: FilePath | None
    run_keras_code: bool
    bundle_model: str | None
    dequantize: bool
    tag: str | None
    signature_def: str | None
    concrete_function: int | str | None
    use_graph_names: bool
    constant: Mapping[str, object] | None
    use_default: Names | None
    ignore_default: Names | None
    inference_mode: bool
    expose_state: bool
    reset_state: bool
    features_as_inputs: bool


class PortOptions(TypedDict, total=False):
    inputs_as_nchw: Names | None
    outputs_as_nchw: Names | None
    rename_inputs: Names | None
    rename_outputs: Names | None


class ChannelsLastOptions(TypedDict, total=False):
    inputs_as_nhwc: Names | None
    outputs_as_nhwc: Names | None


class ComparisonOptions(TypedDict, total=False):
    report: FilePath | None
    python: FilePath | None
    data: FilePath | None
    save_data: FilePath | None
    rtol: float | None
    atol: float | None
    layers: bool
    html: FilePath | None


class RunOptions(ComparisonOptions, total=False):
    fp16: bool
    external_data: bool
    no_optimize: bool
    dump_ir: FilePath | None
    dry_run: bool
    verify: bool


class VerifyOptions(
    SourceOptions, PortOptions, ChannelsLastOptions, ComparisonOptions, total=False
):
    target: str | None


class ExportOptions(PartOptions, ChannelsLastOptions, RunOptions, total=False):
    quantize: Literal["dynamic", "int8"] | None
    keep_float: Names | None
    integer_io: bool


class ConvertOptions(SourceOptions, PortOptions, RunOptions, total=False):
    opset: int | None
    output_frozen_graph: FilePath | None
    custom_ops: Names | None
    extra_opset: Names | None
    large_model: bool
    continue_on_error: bool
    allow_float32: bool
    target: str | None


def literal(value: object) -> str:
    value = getattr(value, "tolist", lambda: value)()
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(literal, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def flags_for(options: Mapping[str, object]) -> list[str]:
    flags = []
    for name, value in options.items():
        if value is True:
            flags.append(f"--{name}")
        elif isinstance(value, Mapping):
            flags += [f"--{name}={key}={literal(item)}" for key, item in value.items()]
        elif isinstance(value, (list, tuple)):
            flags += [f"--{name}={item}" for item in value]
        elif value is not None and value is not False:
            text = os.fspath(value) if isinstance(value, os.PathLike) else value
            flags.append(f"--{name}={text}")
    return flags
