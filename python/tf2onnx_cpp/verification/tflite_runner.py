"""A TFLite source in LiteRT, behind the inputs and outputs of the converted model."""

from __future__ import annotations

import importlib.util
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from .failure import UNSUPPORTED, Failure
from .levels import to_levels, to_reals, with_sign
from .litert_runtime import litert_title, value_of
from .plan import Levels, Origin, Plan, TfliteSource
from .runner import Array, Arrays, Endless, Rejected, gist
from .source_arrays import constant_of, from_source, origins, to_source
from .tflite_file import TfliteFile
from .tflite_part import TflitePart

WAY_OUT = (
    "Give the expected outputs with --data, or leave that part out with --inputs or --outputs."
)
FLEX = "Flex"
MISSING_KERNEL = re.compile(r"unresolved custom op: (\S+?)\.?\s|op for \w+ opcode '([^']*)'")


@dataclass
class Port:
    origin: Origin
    index: int
    # As the file has them.
    levels: Levels | None

    def to_litert(self, array: Array) -> Array:
        array = to_source(array, self.origin)
        if self.origin.dtype == "string":
            texts = [text.encode() if isinstance(text, str) else text for text in array.flat]
            return np.array(texts, object).reshape(array.shape)
        return to_levels(array, self.levels) if self.levels else array.astype(self.origin.dtype)

    def from_litert(self, array: Array) -> Array:
        if self.levels and self.origin.dtype.startswith("float"):
            array = to_reals(array, self.levels)
        return from_source(array, self.origin)


@dataclass
class Program:
    content: bytes
    ops: set[str]
    inputs: dict[str, Port]
    outputs: dict[str, Port]


def lacks_flex(title: str) -> Failure:
    return Failure(
        UNSUPPORTED,
        f"{title} can't run Flex operators; name a Python with TensorFlow 2.19 or older.",
        WAY_OUT,
    )


def flex_interpreter(ops: list[str]) -> tuple[str, Any]:
    """LiteRT has no kernels for Flex operators, but TensorFlow's copy of it may."""
    if importlib.util.find_spec("tensorflow") is None:
        raise lacks_flex(litert_title())
    import tensorflow as tf

    from .tf_effects import reaches_outside, refuse

    for op in filter(reaches_outside, ops):
        raise refuse(FLEX + op, op)
    return f"TensorFlow Lite {tf.__version__}", tf.lite.Interpreter


def invoke_within(interpreter: Any, seconds: float) -> None:
    """LiteRT can't be interrupted, so a thread that does not end is left behind."""
    errors: list[Exception] = []

    def invoke() -> None:
        try:
            interpreter.invoke()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=invoke, daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive():
        raise Endless("a loop does not end in time")
    if errors:
        raise errors[0]


class TfliteRunner:
    def __init__(self, plan: Plan, path: Path, loop_seconds: float | None) -> None:
        assert isinstance(plan.source, TfliteSource)
        self.title, self.interpreter_type = litert_title(), Interpreter
        self.warnings: list[str] = []
        self.plan, self.source, self.path = plan, plan.source, path
        self.loop_seconds = loop_seconds
        self.kernels = OpResolverType.AUTO
        self.constants = {name: constant_of(each) for name, each in self.source.constants.items()}
        self.with_layers: dict[frozenset[str], Program] = {}
        try:
            self.program = self.build({}, frozenset())
            flex = sorted(op.removeprefix(FLEX) for op in self.program.ops if op.startswith(FLEX))
            if flex:
                self.title, self.interpreter_type = flex_interpreter(flex)
            self.open(self.program)
        except (Failure, MemoryError):
            raise
        except Exception as error:
            message = f"{self.title} can't load {path}: {gist(error)}"
            raise Failure(UNSUPPORTED, message, WAY_OUT) from error

    def stop_rewriting(self) -> None:
        self.kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES

    def open(self, program: Program) -> Any:
        if self.interpreter_type is not Interpreter:
            return self.interpreter_type(model_content=program.content)
        return Interpreter(
            model_content=program.content, experimental_op_resolver_type=self.kernels
        )

    def build(self, layers: dict[str, Origin], given: frozenset[str]) -> Program:
        """The readers of the layers in `given` are fed them."""
        file = TfliteFile(self.path, self.source.member)
        part = TflitePart(file, self.source.signature)
        computed = part.layer_tensors()

        def port(origin: Origin, index: int) -> Port:
            return Port(origin, index, part.levels_of(index))

        fed = origins(self.plan.inputs) | {
            name: Origin(name, fields["dtype"], index=fields["index"])
            for name, fields in self.source.constants.items()
        }
        inputs = {name: port(origin, part.feed(origin)) for name, origin in fed.items()}
        computed -= set(part.fed)
        layers = {name: origin for name, origin in layers.items() if origin.index in computed}
        given &= {name for name, origin in layers.items() if not origin.variable}
        inputs |= {name: port(layers[name], part.feed(layers[name])) for name in sorted(given)}
        fed_layers = computed & set(part.fed)
        outputs = {
            name: port(origin, part.fetch(origin, origin.index in fed_layers))
            for name, origin in (layers | origins(self.plan.outputs)).items()
        }
        content = part.finish()
        return Program(content, set(map(file.op_of, file.operators())), inputs, outputs)

    def run_with(self, program: Program, feeds: dict[int, Array]) -> Arrays:
        # A new interpreter starts from the stored state.
        interpreter = self.open(program)
        for detail in interpreter.get_input_details():
            interpreter.resize_tensor_input(detail["index"], feeds[detail["index"]].shape)
        interpreter.allocate_tensors()
        for index, array in feeds.items():
            interpreter.set_tensor(index, array)
        if self.loop_seconds and "WHILE" in program.ops:
            invoke_within(interpreter, self.loop_seconds)
        else:
            interpreter.invoke()
        details = {each["index"]: each for each in interpreter.get_output_details()}
        return {
            name: port.from_litert(
                value_of(interpreter, details[port.index])
                if port.index in details
                else interpreter.get_tensor(port.index)
            )
            for name, port in program.outputs.items()
        }

    def run(self, program: Program, inputs: Arrays) -> Arrays:
        arrays = self.constants | inputs
        feeds = {port.index: port.to_litert(arrays[name]) for name, port in program.inputs.items()}
        try:
            return self.run_with(program, feeds)
        except (RuntimeError, ValueError) as error:
            if "Flex delegate" in str(error):
                raise lacks_flex(self.title) from error
            if missing := MISSING_KERNEL.search(f"{error} "):
                message = f"{self.title} has no kernel for {missing[1] or missing[2]}."
                raise Failure(UNSUPPORTED, message, WAY_OUT) from error
            raise Rejected(gist(error)) from error

    def outputs(self, inputs: Arrays) -> Arrays:
        return self.run(self.program, inputs)

    def layers(self, inputs: Arrays) -> Arrays:
        """Layers among `inputs` are still computed, but their readers get the given values."""
        layers = origins(self.plan.layers)
        given = frozenset(inputs.keys() & layers.keys())
        if given not in self.with_layers:
            self.with_layers[given] = self.build(layers, given)
        results = self.run(self.with_layers[given], inputs)
        return results | {
            name: with_sign(results[name], inputs[name].dtype.name)
            for name in given & results.keys()
        }
