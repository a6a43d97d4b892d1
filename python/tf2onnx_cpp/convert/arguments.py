"""Python tf2onnx's arguments as our options."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Optional

from tf2onnx_cpp.errors import ConversionWarning, UsageError
from tf2onnx_cpp.options import ConvertOptions
from tf2onnx_cpp.printable import printable

Shapes = Mapping[str, Sequence[Optional[int]]]


def without_index(name: str) -> str:
    return name.removesuffix(":0")


def port_named(name: str, ports: Mapping[str, str], argument: str) -> str:
    """`ports` maps the names that the converter knows to their tensors; `name` may be either."""
    for port, tensor in ports.items():
        if without_index(name) in (without_index(port), without_index(tensor)):
            return port
    raise UsageError(printable(f"{argument} names {name!r}, which is none of {', '.join(ports)}"))


def ports_named(names: Iterable[str] | None, ports: Mapping[str, str], argument: str) -> list[str]:
    return [port_named(name, ports, argument) for name in names or []]


def opset_names(opsets: Sequence[Any] | None) -> list[str]:
    """Python tf2onnx takes OperatorSetIdProtos, and our errors advise DOMAIN:VERSION."""
    listed = [opsets] if isinstance(opsets, str) else opsets or []
    return [each if isinstance(each, str) else f"{each.domain}:{each.version}" for each in listed]


@dataclass(frozen=True)
class Arguments:
    opset: int | None
    custom_ops: Mapping[str, str] | None
    custom_op_handlers: object
    custom_rewriter: object
    inputs_as_nchw: Sequence[str] | None
    outputs_as_nchw: Sequence[str] | None
    extra_opset: Sequence[Any] | None
    shape_override: Shapes | None
    target: str | Sequence[str] | None
    large_model: bool
    reset_state: bool
    allow_float32: bool
    optimizers: object = None
    features_as_inputs: bool = False

    @staticmethod
    def among(given: Mapping[str, Any]) -> Arguments:
        names = {field.name for field in fields(Arguments)}
        return Arguments(**{name: value for name, value in given.items() if name in names})

    def __post_init__(self) -> None:
        for name in ("custom_op_handlers", "custom_rewriter"):
            if getattr(self, name):
                raise UsageError(
                    f"{name} works on Python tf2onnx's own graph, so it can't apply; pass the ops "
                    "through with custom_ops, or register a handler with the C++ API"
                )
        if self.optimizers:
            message = "optimizers has no effect: all of our passes run, or with an empty dict none"
            warnings.warn(message, ConversionWarning, stacklevel=5)

    def runtime(self) -> str | None:
        """Python tf2onnx takes several targets, of which only TensorRT is a runtime of ours."""
        names = self.target.split(",") if isinstance(self.target, str) else list(self.target or [])
        return "tensorrt" if "tensorrt" in names else next(iter(names), None)

    def options(self, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> ConvertOptions:
        shaped = {name: name for name in inputs}
        for name, sizes in (self.shape_override or {}).items():
            text = ",".join(str(-1 if size is None else size) for size in sizes)
            shaped[port_named(name, inputs, "shape_override")] += f"[{text}]"
        return self.options_without_ports() | {
            "inputs": list(shaped.values()),
            "outputs": list(outputs),
            "inputs_as_nchw": ports_named(self.inputs_as_nchw, inputs, "inputs_as_nchw"),
            "outputs_as_nchw": ports_named(self.outputs_as_nchw, outputs, "outputs_as_nchw"),
        }

    def options_without_ports(self) -> ConvertOptions:
        return {
            "opset": self.opset or None,
            "custom_ops": [f"{op}:{domain}" for op, domain in (self.custom_ops or {}).items()],
            "extra_opset": opset_names(self.extra_opset),
            "large_model": bool(self.large_model),
            "reset_state": bool(self.reset_state),
            "features_as_inputs": bool(self.features_as_inputs),
            "allow_float32": bool(self.allow_float32),
            "target": self.runtime(),
            "no_optimize": self.optimizers is not None and not self.optimizers,
        }
