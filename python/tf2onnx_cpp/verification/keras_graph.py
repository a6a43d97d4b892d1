"""Calls a model's layers one by one, so that any of their results can be read or replaced."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

# The name and the call of each layer, from the outermost model inwards.
Path = tuple[tuple[str, int], ...]
# With the number of the result.
Place = tuple[Path, int]


def graph_of(layer: Any) -> Any:
    """The Functional model that a model is or holds; None for another layer."""
    graph = getattr(layer, "_functional", layer)
    return graph if getattr(graph, "_nodes_by_depth", None) else None


class Call:
    """A node of either Keras."""

    def __init__(self, node: Any) -> None:
        self.node = node
        if hasattr(node, "operation"):
            self.layer, self.inputs = node.operation, node.input_tensors
            self.arguments = (node.arguments.args, node.arguments.kwargs)
        else:
            self.layer, self.inputs = node.layer, node.keras_inputs
            self.arguments = (node.call_args, node.call_kwargs)
        self.outputs = tf.nest.flatten(node.outputs)


def calls_of(graph: Any) -> Iterator[tuple[int, Call]]:
    """In an order that works, each with its number among the calls of its layer."""
    by_depth = graph._nodes_by_depth
    nodes = [node for depth in sorted(by_depth, reverse=True) for node in by_depth[depth]]
    own = set(map(id, nodes))
    for call in map(Call, nodes):
        ids = [id(node) for node in call.layer._inbound_nodes if id(node) in own]
        yield ids.index(id(call.node)), call


def takes_training(layer: Any) -> bool:
    flags = ("_call_has_training_arg", "_expects_training_arg")
    return any(getattr(layer, flag, False) for flag in flags)


def with_mask(tensor: Any, mask: Any) -> Any:
    if mask is not None:
        tensor._keras_mask = mask
    return tensor


def mask_of(tensor: Any) -> Any:
    return getattr(tensor, "_keras_mask", None)


def as_input(tensor: Any, declared: Any) -> Any:
    """What a model does to its inputs."""
    if tensor is None:
        return None
    mask, extra_axes = mask_of(tensor), len(tensor.shape) - len(declared.shape)
    if extra_axes:
        tensor = tf.squeeze(tensor, -1) if extra_axes > 0 else tf.expand_dims(tensor, -1)
    return with_mask(tf.cast(tensor, declared.dtype), mask)


class Walk:
    """One run. A result is None where an input that it needs is not given."""

    def __init__(self, fed: dict[Place, Any]) -> None:
        self.fed = fed
        self.results: dict[Place, Any] = {}

    def through(self, graph: Any, inputs: list[Any], outer: Path, training: bool) -> list[Any]:
        values = {id(each): as_input(x, each) for each, x in zip(graph.inputs, inputs)}
        for number, call in calls_of(graph):
            path = (*outer, (call.layer.name, number))
            if call.node.is_input:
                results = [values.get(id(each)) for each in call.outputs]
            else:
                results = self.results_of(call, values, path, training)
            for index, (output, result) in enumerate(zip(call.outputs, results)):
                if (path, index) in self.fed:
                    # A mask is no part of the value, so it still comes from above.
                    result = with_mask(self.fed[path, index], mask_of(result))
                values[id(output)] = self.results[path, index] = result
        return [values[id(each)] for each in graph.outputs]

    def results_of(
        self, call: Call, values: dict[int, Any], path: Path, training: bool
    ) -> list[Any]:
        args, kwargs = tf.nest.map_structure(lambda x: values.get(id(x), x), call.arguments)
        kwargs = dict(kwargs)
        if takes_training(call.layer) and kwargs.get("training") is None:
            kwargs["training"] = training
        if inner := graph_of(call.layer):
            given = args[0] if args else kwargs["inputs"]
            if isinstance(given, dict) and not isinstance(inner.input, dict):
                given = [given[each.name] for each in inner.inputs]
            inputs = tf.nest.flatten(given)
            for tensor, mask in zip(inputs, tf.nest.flatten(kwargs.get("mask"))):
                with_mask(tensor, None if tensor is None else mask)
            return self.through(inner, inputs, path, bool(kwargs.get("training")))
        if hasattr(call.layer, "is_stand_in") or any(values[id(x)] is None for x in call.inputs):
            return [None] * len(call.outputs)
        return list(tf.nest.flatten(call.layer(*args, **kwargs)))
