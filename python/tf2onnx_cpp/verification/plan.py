"""What the binary asks for. `src/verify/plan.cc` writes it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Levels:
    """A quantized tensor's integers stand for (level - zero_point) * scale."""

    dtype: str
    scale: float
    zero_point: int


@dataclass
class Origin:
    """The source tensor that a value stands for."""

    tensor: str
    dtype: str
    # Its key, if it belongs to the signature.
    key: str = ""
    # The value is the tensor with its axes in this order.
    permutation: list[int] = field(default_factory=list)
    # For state: the variable that is set before a run, or read after it.
    variable: str = ""
    # For Keras: a position among the model's inputs or outputs, or among one layer's states.
    position: int | None = None
    # The name and the call of each layer from the outermost model inwards, and which result it is.
    path: list[tuple[str, int]] = field(default_factory=list)
    output: int = 0
    # The rest is for TFLite. Its position in the subgraph; a resource variable has a container.
    index: int | None = None
    container: str | None = None
    # Also for floats that come from levels, or are rounded to them.
    levels: Levels | None = None

    @staticmethod
    def parse(fields: dict[str, Any]) -> Origin:
        levels = Levels(**fields["levels"]) if "levels" in fields else None
        path = [(layer, call) for layer, call in fields.get("path", [])]
        return Origin(**{**fields, "levels": levels, "path": path})


@dataclass
class Domain:
    """The values that make sense for an input, as far as the graph tells."""

    # Indices stay below this.
    limit: int | None = None
    vocabulary: list[Any] = field(default_factory=list)
    is_split: bool = False
    is_numeral: bool = False
    # If the input controls a dropout, the value that turns the dropout off.
    without_dropout: float | None = None
    # The value that masks a step of a sequence, and whether a step is a row along the last axis.
    padding: float | None = None
    pads_rows: bool = False


@dataclass
class Feature:
    """What an input of --features-as-inputs stands for. `src/ir/feature_parts.h` explains it."""

    examples: str
    examples_shape: list[int]
    # In hexadecimal.
    key: str
    part: str
    has_steps: bool
    is_ragged: bool
    has_batch_axis: bool
    dtype: str
    # A free size is -1.
    shape: list[int]

    @property
    def identity(self) -> tuple[str, str, bool]:
        """The same for the parts of one feature."""
        return self.examples, self.key, self.has_steps


@dataclass
class Value:
    """A value of the converted model. Arrays always have its name, type and layout."""

    name: str
    origin: Origin | None = None
    dtype: str = ""
    # A free size is a name, which may be empty.
    shape: list[int | str] | None = None
    # Other names that a data file may use.
    aliases: list[str] = field(default_factory=list)
    domain: Domain = field(default_factory=Domain)
    # The coarsest type that it is computed from.
    precision: str = "float32"
    node: str = ""
    op: str = ""
    source_node: str = ""
    source_op: str = ""
    depth: int = 0
    feature: Feature | None = None
    # Whether the converted model may be run without this input.
    has_default: bool = False

    @property
    def levels(self) -> Levels | None:
        return self.origin.levels if self.origin else None

    @property
    def is_quantized(self) -> bool:
        """Whether anything that leads to it is."""
        return self.precision.startswith("int")

    @staticmethod
    def parse(fields: dict[str, Any]) -> Value:
        origin = Origin.parse(fields["origin"]) if fields["origin"] else None
        feature = Feature(**fields["feature"]) if fields.get("feature") else None
        domain = Domain(**fields["domain"])
        return Value(**{**fields, "origin": origin, "domain": domain, "feature": feature})


@dataclass
class Source:
    format: str
    tags: list[str]
    signature: str
    # For a traced function: the placeholders of its arguments. `signature` then names the trace.
    arguments: list[str] | None
    # By tensor: `dtype`, `shape`, and `elements` in hexadecimal.
    constants: dict[str, dict[str, Any]]
    # By variable: its key and slice in the checkpoint, for graphs without a Saver.
    variables: dict[str, list[str]]
    # Nodes that write state, and that the outputs may not wait for.
    writes: list[str]
    # What --inference-mode changes. By node or tensor: variables, or the tensor to use instead.
    batch_norms: dict[str, list[str]]
    statistics: dict[str, str]
    dropouts: dict[str, str]
    # As `Feature`s: those that TensorFlow demands of each Example, and no output needs.
    unfed_features: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class TfliteSource:
    signature: str
    # As in `Source`, each with its `index`.
    constants: dict[str, dict[str, Any]]
    # The model's name in a bundle.
    member: str


@dataclass
class KerasSource:
    # As the user named the model.
    path: str
    # Of the Keras that wrote it; empty if that is unknown.
    version: list[int]
    # As in `Source`, each with its `origin`.
    constants: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The layers of the outermost model that the compared part runs.
    needed: list[str] = field(default_factory=list)
    # What a TFOpLambda may call: the functions that the converter knows, which only compute.
    functions: list[str] = field(default_factory=list)
    inference_mode: bool = False


SOURCES: dict[str, Any] = {"TensorFlow": Source, "LiteRT": TfliteSource, "Keras": KerasSource}


@dataclass
class Plan:
    title: str
    source: Source | TfliteSource | KerasSource | None
    inputs: list[Value]
    outputs: list[Value]
    # In the order of computing, with the outputs among them. Empty unless a flag below holds.
    layers: list[Value]
    asks_for_layers: bool
    # Whether each layer of the source is computed from the converted model's layers before it.
    isolates_layers: bool
    # Whether the converter is ours, so that a value's name tells its tensor and layout for sure.
    names_are_exact: bool
    needs_extensions: bool
    may_be_random: bool
    # Whether the source may draw the same numbers in each run.
    has_fixed_draws: bool
    rtol: float | None
    atol: float | None
    # For `export`, where the ONNX model is the source: `format`, `inner_outputs`, and by port
    # in `inputs` and `outputs` its `tensor` in a GraphDef and `is_channels_last`. Also
    # `has_quantized_source`, and `is_quantized` if --quantize made it.
    exported: dict[str, Any] = field(default_factory=dict)

    def may_lack(self, value: Value) -> bool:
        """Whether all that is run can do without this input."""
        runs_only_onnx = self.source is None and not self.exported
        return value.has_default and (value.feature is not None or runs_only_onnx)

    @staticmethod
    def parse(fields: dict[str, Any]) -> Plan:
        parts: dict[str, Any] = {
            group: [Value.parse(value) for value in fields[group]]
            for group in ("inputs", "outputs", "layers")
        }
        if source := fields["source"]:
            parts["source"] = SOURCES[source.pop("framework")](**source)
        return Plan(**{**fields, **parts})
