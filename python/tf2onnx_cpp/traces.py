"""A traced function reaches the converter as a SavedModel, with its variables and tables."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf2onnx_cpp.errors import UnsupportedError
from tf2onnx_cpp.packages import need
from tf2onnx_cpp.printable import printable


@dataclass(frozen=True)
class Trace:
    # A ConcreteFunction.
    function: Any
    # The ONNX names, in order, each with the name of its tensor in the function.
    inputs: dict[str, str]
    outputs: dict[str, str]


def distinct(names: Iterable[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        candidates = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(1)))
        taken.append(next(candidate for candidate in candidates if candidate not in taken))
    return taken


def flat(structure: Any) -> list[Any]:
    return list(need("tensorflow").nest.flatten(structure, expand_composites=True))


def input_specs(function: Any) -> list[Any]:
    spec_type = need("tensorflow").TensorSpec
    return [
        each for each in flat(function.structured_input_signature) if isinstance(each, spec_type)
    ]


def named_results(function: Any) -> list[tuple[str, Any]]:
    """A dict's keys name its tensors. The others keep their own names."""
    results = function.structured_outputs
    keys = sorted(results) if isinstance(results, dict) else []
    tensors = [each for each in flat(results) if each is not None]
    if len(keys) != len(tensors):
        keys = [tensor.name for tensor in function.outputs]
    return list(zip(map(str, keys), function.outputs[: len(tensors)]))


def trace_of(function: Any, output_names: Sequence[str] | None = None) -> Trace:
    placeholders = list(zip(input_specs(function), function.inputs))
    results = named_results(function)
    inputs = distinct(spec.name or tensor.op.name for spec, tensor in placeholders)
    outputs = distinct(output_names or [name for name, _ in results])
    return Trace(
        function,
        {name: tensor.name for name, (_, tensor) in zip(inputs, placeholders)},
        {name: tensor.name for name, (_, tensor) in zip(outputs, results)},
    )


def owners_of_captures(function: Any) -> list[Any]:
    """TensorFlow saves only what an object holds, and a table's handle alone knows its table."""
    handles = function.captured_inputs
    tables = [each._parent_trackable() for each in handles if hasattr(each, "_parent_trackable")]
    return [*function.variables, *(table for table in tables if table is not None)]


def save_trace(trace: Trace, folder: Path) -> None:
    tf = need("tensorflow")
    signature = trace.function.structured_input_signature

    def serve(*tensors: Any) -> dict[str, Any]:
        rest = iter(tensors)
        leaves = [
            next(rest) if isinstance(each, tf.TensorSpec) else each for each in flat(signature)
        ]
        args, keywords = tf.nest.pack_sequence_as(signature, leaves, expand_composites=True)
        results = flat(trace.function(*args, **keywords))
        return dict(zip(trace.outputs, (each for each in results if each is not None)))

    specs = [
        tf.TensorSpec(spec.shape, spec.dtype, name)
        for name, spec in zip(trace.inputs, input_specs(trace.function))
    ]
    module = tf.Module()
    module.owners = owners_of_captures(trace.function)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        served = tf.function(serve, autograph=False).get_concrete_function(*specs)
        tf.saved_model.save(module, str(folder), served, options)
    except (AssertionError, ValueError) as error:
        raise UnsupportedError(
            f"TensorFlow can't save the traced function: {printable(error)}"
        ) from error
