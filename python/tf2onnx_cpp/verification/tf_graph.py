"""Edits of a GraphDef that let a session feed and fetch any tensor, and change no result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

v1 = tf.compat.v1

# They tie the graph to devices or to sizes that the flags may override.
HINTS = ("_class", "_output_shapes", "_input_shapes")
FED_OPS = ("Placeholder", "PlaceholderV2")
BATCH_SOURCES = ("IteratorGetNext", "MultiDeviceIteratorGetNext", "QueueDequeue", "Unstage")


def node_of(reference: str) -> str:
    return reference.lstrip("^").partition(":")[0]


def attribute(value: Any) -> Any:
    if isinstance(value, tf.DType):
        return v1.AttrValue(type=value.as_datatype_enum)
    return v1.AttrValue(tensor=tf.make_tensor_proto(value))


def functions_named_by(node: Any) -> Iterator[str]:
    yield node.op
    for value in node.attr.values():
        yield from (function.name for function in (value.func, *value.list.func))


class Graph:
    def __init__(self, graph_def: Any) -> None:
        self.versions = graph_def.versions
        self.nodes: dict[str, Any] = {node.name: node for node in graph_def.node}
        self.functions = {each.signature.name: each for each in graph_def.library.function}
        # A node that reads a key of this dict gets the key's value instead.
        self.stand_ins: dict[str, str] = {}

    def add(self, op: str, name: str, inputs: Iterable[str] = (), **attributes: Any) -> str:
        while name in self.nodes:
            name += "_"
        values = {key: attribute(value) for key, value in attributes.items()}
        self.nodes[name] = v1.NodeDef(name=name, op=op, input=list(inputs), attr=values)
        return f"{name}:0"

    def add_feed(self, dtype: Any, rank: int | None = None) -> str:
        """Unlike a placeholder of the source, it takes any sizes and never counts as unfed."""
        empty = self.add("Const", f"verify/empty{len(self.nodes)}", dtype=dtype)
        tensor = self.nodes[node_of(empty)].attr["value"].tensor
        tensor.dtype = dtype.as_datatype_enum
        tensor.tensor_shape.CopyFrom(tf.TensorShape([0] * (rank or 0)).as_proto())
        name = f"verify/feed{len(self.nodes)}"
        feed = self.add("PlaceholderWithDefault", name, [empty], dtype=dtype)
        shape = tf.TensorShape(None if rank is None else [None] * rank)
        self.nodes[node_of(feed)].attr["shape"].shape.CopyFrom(shape.as_proto())
        return feed

    def resolve(self, reference: str) -> str:
        if not reference.startswith("^") and ":" not in reference:
            reference += ":0"
        while reference in self.stand_ins:
            reference = self.stand_ins[reference]
        return reference

    def upstream(self, roots: Iterable[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        pending = list(roots)
        while pending:
            name = node_of(self.resolve(pending.pop()))
            if name not in found and name in self.nodes:
                found[name] = self.nodes[name]
                pending += found[name].input
        return found

    def functions_of(self, nodes: Iterable[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        pending = list(nodes)
        while pending:
            for name in functions_named_by(pending.pop()):
                if name in self.functions and name not in found:
                    found[name] = self.functions[name]
                    pending += found[name].node_def
        return found

    def with_bodies(self, nodes: Iterable[Any]) -> list[Any]:
        nodes = list(nodes)
        return nodes + [
            node for each in self.functions_of(nodes).values() for node in each.node_def
        ]

    def callee(self, node: Any) -> Any:
        is_call = node.op in ("PartitionedCall", "StatefulPartitionedCall", "BatchFunction")
        return self.functions.get(node.attr["f"].func.name if is_call else node.op)

    def expose(self, tensor: str) -> bool:
        """Inlines the calls that hide "call/node:0". Fails inside If, Case and While."""
        name = node_of(tensor)
        while name not in self.nodes:
            scopes = (self.nodes.get(name[:end]) for end, c in enumerate(name) if c == "/")
            call = next((node for node in scopes if node and self.callee(node)), None)
            if call is None:
                return False
            self.inline(call)
        return True

    def expose_node_around(self, name: str) -> str:
        """The node itself, or the If, Case or While that it is in."""
        while not self.expose(name) and "/" in name:
            name = name.rpartition("/")[0]
        return name

    def output_indices(self, node: Any) -> dict[str, range]:
        function = self.functions.get(node.op)
        signature = function.signature if function else op_def_registry.get(node.op)
        if signature is None:
            return {}
        values = {each.name: each.default_value for each in signature.attr} | dict(node.attr)
        indices, start = {}, 0
        for output in signature.output_arg:
            count = values[output.number_attr].i if output.number_attr else 1
            if output.type_list_attr:
                count = len(values[output.type_list_attr].list.type)
            indices[output.name] = range(start, start + count)
            start += count
        return indices

    def inline(self, call: Any) -> None:
        function = self.callee(call)
        settings = call.attr if call.op in self.functions else call.attr["f"].func.attr
        before = [each for each in call.input if each.startswith("^")]
        arguments = dict(zip((each.name for each in function.signature.input_arg), call.input))
        body = {}
        for original in function.node_def:
            node = body[original.name] = v1.NodeDef()
            node.CopyFrom(original)
            node.name = f"{call.name}/{original.name}"
            for value in node.attr.values():
                if value.placeholder:
                    value.CopyFrom(settings[value.placeholder])
            if "frame_name" in node.attr:
                node.attr["frame_name"].s += call.name.encode()

        def outside(reference: str) -> list[str]:
            name, *output = reference.split(":")
            if name.startswith("^"):
                return [f"^{node_of(arguments.get(name[1:], f'{call.name}/{name[1:]}'))}"]
            if name in arguments:
                return [arguments[name]]
            indices = self.output_indices(body[name]).get(output[0], range(1))
            chosen = [indices[int(output[1])]] if output[1:] else indices
            return [f"{body[name].name}:{index}" for index in chosen]

        for node in body.values():
            waits = not node.input or any(each in arguments for each in node.input)
            inputs = [found for each in node.input for found in outside(each)]
            node.input[:] = inputs + (before if waits else [])
            self.nodes[node.name] = node
        effects = [f"^{call.name}/{name}" for name in sorted(function.control_ret.values())]
        results = [
            (outside(function.ret[each.name])[0], each.type or settings[each.type_attr].type)
            for each in function.signature.output_arg
        ]
        self.forward(call, results, before + effects)

    def forward(self, node: Any, results: list[tuple[str, int]], after: list[str]) -> None:
        """Gives each result a node of its own, so that one can be had without the others."""
        done = list(after)
        for index, (result, dtype) in enumerate(results):
            name = f"{node.name}/verify_output{index}"
            copy = self.add("Identity", name, [result, *after], T=tf.as_dtype(dtype))
            self.stand_ins.setdefault(f"{node.name}:{index}", copy)
            done.append(f"^{node_of(copy)}")
        self.nodes[node.name] = v1.NodeDef(name=node.name, op="NoOp", input=done)

    def take_apart(self, node: Any) -> bool:
        if self.callee(node):
            self.inline(node)
        elif node.op == "IdentityN":
            types = node.attr["T"].list.type
            self.forward(node, list(zip(node.input, types)), node.input[len(types) :])
        else:
            return False
        return True

    def starved(self, nodes: dict[str, Any]) -> set[str]:
        """The nodes that can't be computed, because they depend on an input that is not fed."""
        readers = defaultdict(list)
        for node in nodes.values():
            for each in node.input:
                if not each.startswith("^"):
                    readers[node_of(self.resolve(each))].append(node.name)
        found = set()
        pending = [
            name
            for name, node in nodes.items()
            if node.op in FED_OPS or node.op.startswith(BATCH_SOURCES)
        ]
        while pending:
            name = pending.pop()
            if name not in found:
                found.add(name)
                pending += readers[name]
        return found

    def detach_from_unfed(self, roots: list[str]) -> None:
        """A call or a check may read inputs that the chosen outputs don't need."""
        while True:
            nodes = self.upstream(roots)
            starved = self.starved(nodes)
            if not sum(self.take_apart(nodes[name]) for name in sorted(starved)):
                break
        for node in nodes.values():
            node.input[:] = [e for e in node.input if e[0] != "^" or e[1:] not in starved]

    def export(self, roots: Iterable[str]) -> Any:
        """Only what the roots need: the rest may hold ops that this TensorFlow lacks."""
        graph_def = v1.GraphDef(versions=self.versions)
        nodes = self.upstream(roots)
        graph_def.node.extend(nodes[name] for name in self.nodes if name in nodes)
        graph_def.library.function.extend(self.functions_of(nodes.values()).values())
        for node in graph_def.node:
            kept = (each for each in node.input if each[0] != "^" or each[1:] in nodes)
            node.input[:] = [self.resolve(each) for each in kept]
        functions = graph_def.library.function
        for node in [*graph_def.node, *(node for each in functions for node in each.node_def)]:
            node.device = ""
            for hint in HINTS:
                node.attr.pop(hint, None)
        for function in functions:
            function.attr.pop("_input_shapes", None)
            function.ClearField("arg_attr")
        return graph_def
