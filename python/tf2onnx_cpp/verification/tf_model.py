"""The source's own files, read by TensorFlow and not by the converter."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import message, text_format
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

from .plan import Source

v1 = tf.compat.v1


@dataclass
class Model:
    graph_def: Any
    # The Saver's restore op, and the tensor that takes the checkpoint's prefix.
    saver: tuple[str, str] | None = None
    # What a SavedModel runs after restoring. None where the format names nothing.
    init_ops: list[str] | None = None
    # Paths, by tensor.
    assets: dict[str, bytes] = field(default_factory=dict)
    # Tensors, by key.
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)


def parse(path: Path, proto: Any) -> Any:
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        return text_format.Parse(text.replace("\r", "\n"), proto, allow_unknown_field=True)
    except (UnicodeDecodeError, text_format.ParseError) as not_text:
        try:
            proto.ParseFromString(content)
        except message.DecodeError:
            raise not_text from None
    return proto


def init_ops_of(meta_graph: Any) -> list[str]:
    if "__saved_model_init_op" in meta_graph.signature_def:
        outputs = meta_graph.signature_def["__saved_model_init_op"].outputs
        return [output.name for output in outputs.values()]
    keys = [
        key for key in ("saved_model_main_op", "legacy_init_op") if key in meta_graph.collection_def
    ]
    return list(meta_graph.collection_def[keys[0]].node_list.value) if keys else []


def assets_of(meta_graph: Any, folder: Path) -> dict[str, bytes]:
    assets = list(meta_graph.asset_file_def)
    for packed in meta_graph.collection_def["saved_model_assets"].any_list.value:
        assets.append(meta_graph_pb2.AssetFileDef.FromString(packed.value))
    return {a.tensor_info.name: os.fsencode(folder / "assets" / a.filename) for a in assets}


def from_meta_graph(meta_graph: Any, source: Source) -> Model:
    model = Model(meta_graph.graph_def)
    if meta_graph.saver_def.restore_op_name:
        saver = meta_graph.saver_def
        model.saver = (saver.restore_op_name, saver.filename_tensor_name)
    signature = meta_graph.signature_def[source.signature]
    model.inputs = {key: info.name for key, info in signature.inputs.items()}
    model.outputs = {key: info.name for key, info in signature.outputs.items()}
    return model


def from_trace(folder: Path, trace_name: str, arguments: list[str]) -> Model:
    """A graph that calls a traced function, with the names that the converter gives the call."""
    name, _, index = trace_name.rpartition(":")
    with tf.Graph().as_default() as graph:
        loaded = tf.saved_model.load(str(folder))
        function = getattr(loaded, name)
        trace = getattr(function, "concrete_functions", [function])[int(index)]
        names = iter(arguments)

        def argument(spec: Any) -> Any:
            is_tensor = isinstance(spec, tf.TensorSpec)
            return v1.placeholder(spec.dtype, spec.shape, next(names)) if is_tensor else spec

        positional, named = tf.nest.map_structure(argument, trace.structured_input_signature)
        results = tf.nest.flatten(trace(*positional, **named))
        call = next(result.op.name for result in results if tf.is_tensor(result))
        init_ops = [v1.global_variables_initializer().name, v1.tables_initializer().name]
    graph_def = graph.as_graph_def()
    next(node for node in graph_def.node if node.name == call).name = "concrete_function"
    return Model(graph_def, init_ops=init_ops)


def load(source: Source, path: Path) -> Model:
    if source.format == "GraphDef":
        return Model(parse(path, v1.GraphDef()))
    if source.format == "checkpoint":
        return from_meta_graph(parse(path, v1.MetaGraphDef()), source)
    if source.arguments is not None:
        return from_trace(path.parent, source.signature, source.arguments)
    meta_graphs = parse(path, saved_model_pb2.SavedModel()).meta_graphs
    chosen = next(each for each in meta_graphs if set(each.meta_info_def.tags) == set(source.tags))
    model = from_meta_graph(chosen, source)
    model.init_ops = init_ops_of(chosen)
    model.assets = assets_of(chosen, path.parent)
    return model
