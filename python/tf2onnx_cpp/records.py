"""The JSON that the command writes: see docs/report.md and docs/commands.md."""

from __future__ import annotations

from typing import TypedDict


class Tensor(TypedDict):
    name: str
    dtype: str
    shape: list[int | str] | None


class Variable(Tensor):
    key: str | None


class Signature(TypedDict):
    name: str
    inputs: list[Tensor]
    outputs: list[Tensor]


class Node(TypedDict):
    name: str
    op: str
    inputs: list[str]
    outputs: list[Tensor]
    attributes: dict[str, str]


class State(TypedDict):
    input: str
    output: str


class UnsupportedOp(TypedDict):
    op: str
    count: int
    node: str
    reason: str


class QuantizedPort(TypedDict):
    name: str
    scale: float
    zero_point: int


class CpuOps(TypedDict):
    op: str
    count: int
    nodes: list[str]
    reason: str


class GpuFit(TypedDict):
    op_count: int
    gpu_op_count: int
    cpu_ops: list[CpuOps]
    advice: str | None


class Inspection(TypedDict):
    format_version: int
    path: str
    format: str
    tag_sets: list[str]
    signatures: list[Signature]
    signature: str | None
    concrete_functions: list[str]
    variables: list[Variable]
    inputs: list[Tensor]
    outputs: list[Tensor]
    state: list[State]
    node_count: int
    parameter_count: int
    variable_count: int
    variable_parameter_count: int
    control_edge_count: int
    op_counts: dict[str, int]
    unsupported_ops: list[UnsupportedOp]
    lowest_opset: int | None
    problem: str | None
    warnings: list[str]
    convert_command: str | None
    nodes: list[Node]
    quantization: str | None
    quantized_ports: list[QuantizedPort]
    metadata: dict[str, str]
    appended_files: list[str]
    bundled_models: list[str]
    bundle_model: str | None
    gpu: GpuFit | None


class Value(TypedDict):
    name: str
    onnx_node: str | None
    onnx_op: str | None
    source_node: str | None
    source_tensor: str | None
    layout: str | None
    permutation: list[int] | None


class Comparison(Value):
    verdict: str
    absolute_error: float | None
    relative_error: float | None
    cosine: float | None
    note: str | None


class Divergence(Comparison):
    source_nodes: list[str]


class Verification(TypedDict):
    passed: bool
    reference: str
    candidate: str
    samples: list[str]
    outputs: list[Comparison]
    first_divergence: Divergence | None
    layers: list[Comparison]


class TensorError(TypedDict):
    name: str | None
    error: float | None
    absolute_error: float | None


class LayerError(TensorError):
    node: str
    op: str | None
    added_error: float


class Quantization(TypedDict):
    mode: str
    weight_count: int
    integer_op_count: int
    float_ops: dict[str, int]
    sample_count: int
    clipped_share: float
    outputs: list[TensorError]
    layers: list[LayerError]


class Report(TypedDict):
    format_version: int
    converter_version: str
    command: str
    status: str
    exit_code: int
    dry_run: bool
    source: str | None
    onnx: str | None
    partial_onnx: str | None
    exported: str | None
    opset: int | None
    inputs: list[Tensor]
    outputs: list[Tensor]
    state: list[State]
    quantized_ports: list[QuantizedPort]
    state_file: str | None
    unsupported_ops: list[UnsupportedOp]
    gpu: GpuFit | None
    warnings: list[str]
    errors: list[str]
    verification: Verification | None
    quantization: Quantization | None
    values: list[Value]
