"""A TensorFlow.js graph model as a GraphDef, built without the converter's loader."""

from __future__ import annotations

import base64
import re
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import json_format

from .runner import Arrays
from .tf_graph import node_of
from .tf_model import Model
from .tfjs_files import read_json, read_weights
from .tfjs_ops import expand_fused_ops

# The converter gives the initializer's nodes the same names.
INITIALIZER = "initializer/"


def with_base64(json: Any, key: str = "") -> Any:
    """Old files list the values of a string's bytes."""
    if isinstance(json, dict):
        return {
            name: with_base64(value, "strings" if (key, name) == ("list", "s") else name)
            for name, value in json.items()
        }
    if not isinstance(json, list):
        return json
    if key in ("s", "tensorContent"):
        return base64.b64encode(bytes(json)).decode()
    return [with_base64(item, "s" if key in ("strings", "stringVal") else "") for item in json]


def fill_constants(nodes: Any, weights: Arrays) -> None:
    for node in nodes:
        if node.op == "Const" and node.name in weights:
            dtype = tf.as_dtype(node.attr["dtype"].type)
            value = tf.make_tensor_proto(weights[node.name].astype(dtype.as_numpy_dtype), dtype)
            node.attr["value"].tensor.CopyFrom(value)


def reconnect(function: Any, identities: set[str]) -> None:
    """Its constants are called "function/node", and not every reference was renamed rightly."""
    scope = f"{function.signature.name}/"
    names = {each.name for each in (*function.node_def, *function.signature.input_arg)}

    def allowed(name: str) -> str:
        """Unlike a function's name, a node's may not hold "<lambda>"."""
        return re.sub("[<>]", "_", name) if name.startswith(scope) else name

    def connected(reference: str) -> str:
        old = node_of(reference)
        new = next((n for n in (old, scope + old, old.removeprefix(scope)) if n in names), old)
        if new in identities and not reference.startswith("^"):
            return f"{allowed(new)}:output:0"
        return reference.replace(old, allowed(new), 1)

    for node in function.node_def:
        node.name, node.input[:] = allowed(node.name), list(map(connected, node.input))
    for name, reference in dict(function.ret).items():
        function.ret[name] = connected(reference)


def graph_of(topology: dict[str, Any], weights: Arrays) -> Any:
    graph_def = tf.compat.v1.GraphDef()
    json_format.ParseDict(with_base64(topology), graph_def, ignore_unknown_fields=True)
    fill_constants(graph_def.node, weights)
    expand_fused_ops(graph_def.node, in_function=False)
    for function in graph_def.library.function:
        fill_constants(function.node_def, weights)
        reconnect(function, expand_fused_ops(function.node_def, in_function=True))
    return graph_def


def tensors_of(signature: dict[str, Any], side: str, by: str | None = None) -> dict[Any, str]:
    """By key, or by the field `by` for the entries that have it."""
    entries = (signature.get(side) or {}).items()
    names = {
        info[by] if by else key: info.get("name", key)
        for key, info in entries
        if by is None or by in info
    }
    return {key: name if ":" in name else f"{name}:0" for key, name in names.items()}


def add_initializer(graph_def: Any, initializer: Any, handles: dict[str, str]) -> list[str]:
    """Returns the nodes to run first. `handles` are its tensors, by the input that takes each."""
    tables = {node.name for node in graph_def.node if node.op.startswith("HashTable")}
    read = {node_of(each) for node in initializer.node for each in node.input}

    def scoped(reference: str) -> str:
        name = node_of(reference)
        return reference if name in tables else reference.replace(name, INITIALIZER + name, 1)

    for node in graph_def.node:
        if node.name in handles:
            node.op, node.input[:] = "Identity", [scoped(handles[node.name])]
            node.ClearField("attr")
            node.attr["T"].type = tf.resource.as_datatype_enum
    last = [scoped(node.name) for node in initializer.node if node.name not in read]
    for node in initializer.node:
        if node.name not in tables:
            node.name, node.input[:] = scoped(node.name), list(map(scoped, node.input))
            graph_def.node.append(node)
    graph_def.library.MergeFrom(initializer.library)
    return last


def load(path: Path) -> Model:
    json = read_json(path)
    weights = read_weights(json.get("weightsManifest") or [], path.parent)
    signature = (json.get("userDefinedMetadata") or {}).get("signature") or json.get("signature")
    signature = signature or {}
    model = Model(graph_of(json["modelTopology"], weights))
    model.inputs, model.outputs = (tensors_of(signature, side) for side in ("inputs", "outputs"))
    if json.get("modelInitializer"):
        made = tensors_of(json.get("initializerSignature") or {}, "outputs", by="resourceId")
        taken = tensors_of(signature, "inputs", by="resourceId")
        handles = {node_of(taken[number]): made[number] for number in taken.keys() & made.keys()}
        initializer = graph_of(json["modelInitializer"], weights)
        model.init_ops = add_initializer(model.graph_def, initializer, handles)
    return model
