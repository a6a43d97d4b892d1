"""Damage to a graph that leaves its file readable."""

from __future__ import annotations

import math
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

from google.protobuf import message, text_format
from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

from mutation.odd_values import FLOATS, INTEGERS, SIZES, WIDE_INTEGERS, edit_list

WORDS = [b"", b"SAME", b"VALID", b"EXPLICIT", b"NCHW", b"NHWC", b"NDHWC", b"a,b->", b"\xff\x1b"]
TYPE_CODES = range(26)
FLOAT, INT32, INT64 = 1, 3, 9


def repeat_one_value(tensor: Any) -> None:
    tensor.tensor_content = b""
    if tensor.dtype == FLOAT:
        tensor.float_val[:] = [2]


class Editor:
    """Edits the main graph or one function. Each public method is one kind of edit."""

    def __init__(self, graph: Any, random: Random) -> None:
        self.graph = graph
        self.random = random
        self.functions = list(graph.library.function)
        # Savers are large, and no output needs them.
        bodies = [f.node_def for f in self.functions if "_traced_" not in f.signature.name]
        bodies = [body for body in [graph.node, *bodies] if body]
        self.nodes = random.choices(bodies, [math.sqrt(len(body)) for body in bodies])[0]
        by_op = defaultdict(list)
        for node in self.nodes:
            by_op[node.op].append(node)
        # A rare op is as likely as a common one.
        self.node = random.choice(by_op[random.choice(sorted(by_op))])

    def _replace_input(self, reference: str) -> None:
        if self.node.input:
            self.node.input[self.random.randrange(len(self.node.input))] = reference
        else:
            self.node.input.append(reference)

    def _any_reference(self) -> str:
        names: list[str] = [name for node in self.nodes for name in node.input]
        return self.random.choice(names or ["x"])

    def _attribute(self) -> Any:
        keys = sorted(key for key in self.node.attr if not key.startswith("_"))
        return self.node.attr[self.random.choice(keys or ["T"])]

    def _edit_list(self, values: Any, choices: list[Any]) -> None:
        edit_list(values, choices, self.random)

    def _edit_shape(self, shape: Any) -> None:
        sizes = [dim.size for dim in shape.dim]
        self._edit_list(sizes, WIDE_INTEGERS)
        shape.Clear()
        shape.unknown_rank = self.random.random() < 0.1
        for size in sizes:
            shape.dim.add(size=size)

    def _constant(self) -> Any:
        """One that the node reads, if there is any."""
        constants = [node for node in self.nodes if node.op == "Const"] or [self.node]
        read = {name.partition(":")[0] for name in self.node.input}
        chosen = self.random.choice([node for node in constants if node.name in read] or constants)
        return chosen.attr["value"].tensor

    def rewire(self) -> None:
        self._replace_input(self._any_reference())

    def close_cycle(self) -> None:
        user = self.random.choice(self.nodes)
        for reference in user.input[:1]:
            for producer in self.nodes:
                if producer.name == reference.partition(":")[0]:
                    self.node = producer
                    self._replace_input(self.random.choice([reference, "^" + user.name]))

    def dangle(self) -> None:
        self._replace_input(self.random.choice(["", "^", "gone", self._any_reference() + ":7"]))

    def duplicate_name(self) -> None:
        self.node.name = self.random.choice(self.nodes).name

    def drop_node(self) -> None:
        self.nodes.remove(self.node)

    def change_input_count(self) -> None:
        self._edit_list(self.node.input, [self._any_reference()])

    def shuffle_inputs(self) -> None:
        self.node.input[:] = self.random.sample(list(self.node.input), len(self.node.input))

    def swap_op(self) -> None:
        alike = [node for node in self.nodes if len(node.input) == len(self.node.input)]
        other = self.random.choice(alike)
        self.node.op = other.op
        for key in sorted(set(other.attr) - set(self.node.attr)):
            self.node.attr[key].CopyFrom(other.attr[key])

    def redirect_call(self) -> None:
        """Often at the caller itself, or one further out."""
        callers = [*self.graph.node, *(node for f in self.functions for node in f.node_def)]
        attributes = [node.attr[key] for node in callers for key in sorted(node.attr)]
        calls = [attribute.func for attribute in attributes if attribute.HasField("func")]
        if calls:
            self.random.choice(calls).name = self.random.choice(calls).name

    def recurse(self) -> None:
        if self.functions:
            function = self.random.choice(self.functions)
            call = function.node_def.add(name="again", op=function.signature.name)
            call.input.extend(argument.name for argument in function.signature.input_arg)
            for result in function.signature.output_arg:
                function.ret[result.name] = f"again:{result.name}:0"

    def drop_attribute(self) -> None:
        if self.node.attr:
            del self.node.attr[self.random.choice(sorted(self.node.attr))]

    def mistype_attribute(self) -> None:
        field, value = self.random.choice([("i", 1), ("f", 1), ("s", b"1"), ("placeholder", "T")])
        setattr(self._attribute(), field, value)

    def change_attribute(self) -> None:
        attribute = self._attribute()
        kind = attribute.WhichOneof("value")
        choices: dict[str, list[Any]] = {"i": WIDE_INTEGERS, "f": FLOATS, "s": WORDS}
        choices |= {"b": [not attribute.b], "type": list(TYPE_CODES)}
        if kind in choices:
            setattr(attribute, kind, self.random.choice(choices[kind]))
        elif kind == "shape":
            self._edit_shape(attribute.shape)
        elif kind == "tensor":
            self._edit_shape(attribute.tensor.tensor_shape)
        elif kind == "list" and attribute.list.shape:
            self._edit_shape(self.random.choice(attribute.list.shape))
        elif kind == "list":
            field = next((name for name in choices if getattr(attribute.list, name)), "i")
            self._edit_list(getattr(attribute.list, field), choices[field])

    def change_constant(self) -> None:
        tensor = self._constant()
        if tensor.dtype in (INT32, INT64):
            width = 4 if tensor.dtype == INT32 else 8
            values = tensor.int_val if tensor.dtype == INT32 else tensor.int64_val
            content = tensor.tensor_content[: 64 * width]
            parts = (content[i : i + width] for i in range(0, len(content), width))
            values.extend(int.from_bytes(part, "little", signed=True) for part in parts)
            self._edit_list(values, INTEGERS if tensor.dtype == INT32 else WIDE_INTEGERS)
        elif tensor.dtype == FLOAT:
            self._edit_list(tensor.float_val, FLOATS)
        tensor.tensor_content = b""

    def reshape_constant(self) -> None:
        """Its last listed value then repeats to fill the shape."""
        tensor = self._constant()
        self._edit_shape(tensor.tensor_shape)
        tensor.tensor_content = b""
        if tensor.dtype == FLOAT:
            tensor.float_val.extend([1, 2][: self.random.randrange(3)])

    def change_size(self) -> None:
        """Wherever a shape has it, so that huge and empty tensors get past the checks."""
        attributes = [node.attr[key] for node in self.nodes for key in sorted(node.attr)]
        holders = [
            (each, each.tensor.tensor_shape) for each in attributes if each.HasField("tensor")
        ]
        holders += [(each, each.shape) for each in attributes if each.HasField("shape")]
        old = self.random.choice([dim.size for _, shape in holders for dim in shape.dim] or [1])
        new = self.random.choice(SIZES)
        for attribute, shape in holders:
            for dim in (dim for dim in shape.dim if dim.size == old):
                dim.size = new
                if attribute.HasField("tensor"):
                    repeat_one_value(attribute.tensor)

    def make_inputs_constant(self) -> None:
        for node in self.nodes:
            if node.op == "Placeholder":
                node.op = "Const"
                tensor = node.attr["value"].tensor
                tensor.dtype = node.attr["dtype"].type
                for dim in node.attr["shape"].shape.dim:
                    tensor.tensor_shape.dim.add(size=abs(dim.size) % 2**63)
                repeat_one_value(tensor)
        if self.random.random() < 0.7:
            self.change_size()

    def change_element_type(self) -> None:
        """Everywhere, so that the graph still agrees with itself."""
        old, new = self._attribute().type or FLOAT, self.random.choice(TYPE_CODES)
        for node in self.nodes:
            for attribute in node.attr.values():
                if attribute.type == old:
                    attribute.type = new
                elif attribute.HasField("tensor") and attribute.tensor.dtype == old:
                    attribute.tensor.dtype = new
                    attribute.tensor.tensor_content = b""


# Edits that get past the first checks are chosen more often, as they reach the most code.
EDITS = [name for name in vars(Editor) if not name.startswith("_")]
EDITS += ["change_attribute", "change_constant", "change_size", "reshape_constant", "rewire"] * 3


def parse(file: Path, content: bytes) -> tuple[Any, list[Any]]:
    """The file's message and the graphs in it."""
    if file.stem == "saved_model":
        proto = saved_model_pb2.SavedModel()
    elif file.suffix == ".meta":
        proto = meta_graph_pb2.MetaGraphDef()
    else:
        proto = graph_pb2.GraphDef()
    if file.suffix == ".pbtxt":
        text_format.Parse(content, proto)
    else:
        proto.ParseFromString(content)
    holders = getattr(proto, "meta_graphs", [proto])
    return proto, [getattr(holder, "graph_def", holder) for holder in holders]


def edit_some(graphs: list[Any], random: Random) -> str:
    """Returns what was done."""
    done = []
    for edit in random.choices(EDITS, k=random.choice([1, 1, 2, 3])):
        if graphs and (graph := random.choice(graphs)).node:
            getattr(Editor(graph, random), edit)()
            done.append(edit)
    return "+".join(done)


def holds_graph(file: Path) -> bool:
    return file.suffix in (".pb", ".pbtxt", ".meta", ".graphdef") and file.stem not in (
        "fingerprint",
        "keras_metadata",
    )


def edit_graph(file: Path, content: bytes, random: Random) -> tuple[bytes, str] | None:
    """The damaged content and what was done, if TensorFlow can read a graph in the file."""
    try:
        proto, graphs = parse(file, content)
    except (message.DecodeError, text_format.ParseError, UnicodeDecodeError):
        return None
    done = edit_some(graphs, random)
    if file.suffix == ".pbtxt":
        return text_format.MessageToBytes(proto), done
    return proto.SerializeToString(deterministic=True), done
