"""An exported SavedModel or GraphDef in TensorFlow."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from .plan import Levels, Plan
from .runner import Arrays, Shape
from .tf_effects import confine, readable_paths, require_no_effects

LABELS = "_onnx_values"


class TensorFlowRuntime:
    def __init__(self, plan: Plan, path: Path) -> None:
        self.title = f"TensorFlow {tf.__version__}"
        content = (path / "saved_model.pb" if path.is_dir() else path).read_bytes()
        folder = (path if path.is_dir() else path.parent).resolve()
        self.loaded: Any = None
        self.levels: dict[str, Levels] = {}
        self.integer_inputs: set[str] = set()
        self.has_int8_weights = False
        saver: Any = None
        self.keys = {name: port["key"] for name, port in plan.exported["inputs"].items()}
        if plan.exported["format"] == "SavedModel":
            [meta_graph] = saved_model_pb2.SavedModel.FromString(content).meta_graphs
            if meta_graph.HasField("saver_def"):
                # Restoring reads files, so the graph runs in a session that keeps it to its own.
                saver = meta_graph.saver_def
                confine(meta_graph.graph_def, readable_paths(folder, None))
            else:
                require_no_effects(meta_graph.graph_def)
                self.loaded = tf.saved_model.load(str(folder))
            graph_def, signature = meta_graph.graph_def, meta_graph.signature_def["serving_default"]
            sides = [signature.inputs, signature.outputs]
            ports = [{key: info.name for key, info in side.items()} for side in sides]
            names = {key: name for name, key in self.keys.items()}
            ports[0] = {names.get(key, key): tensor for key, tensor in ports[0].items()}
        else:
            graph_def = tf.compat.v1.GraphDef.FromString(content)
            require_no_effects(graph_def)
            sides = [plan.exported["inputs"], plan.exported["outputs"]]
            ports = [{name: port["tensor"] for name, port in side.items()} for side in sides]
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(graph_def, name="")
        known = {f"{node.name}:0" for node in graph_def.node}
        self.feeds, self.fetches = (
            {key: graph.get_tensor_by_name(name) for key, name in side.items() if name in known}
            for side in ports
        )
        self.inputs, self.outputs = shapes_of(self.feeds), shapes_of(self.fetches)
        self.layers = {
            label.decode(errors="replace"): f"{node.name}:{index}"
            for node in graph_def.node
            if LABELS in node.attr
            for index, label in enumerate(node.attr[LABELS].list.s)
        }
        casts = (op.inputs[0] for op in graph.get_operations() if op.type == "Cast")
        self.has_halved_weights = any(
            x.op.type in ("Const", "ReadVariableOp") and x.dtype == tf.float16 for x in casts
        )
        self.session = tf.compat.v1.Session(graph=graph)
        if saver is not None:
            checkpoint = str(folder / "variables" / "variables")
            self.session.run(saver.restore_op_name, {saver.filename_tensor_name: checkpoint})

    def fetch(self, fetches: dict[str, Any], inputs: Arrays) -> Arrays:
        return dict(self.session.run(fetches, {self.feeds[name]: inputs[name] for name in inputs}))

    def run(self, inputs: Arrays) -> Arrays:
        if self.loaded is None:
            return self.fetch(self.fetches, inputs)
        feeds = {self.keys[name]: tf.constant(array) for name, array in inputs.items()}
        results = self.loaded.signatures["serving_default"](**feeds)
        return {name: result.numpy() for name, result in results.items()}

    def run_with_layers(self, inputs: Arrays) -> Arrays:
        return self.fetch({label: name for label, name in self.layers.items() if label}, inputs)


def shapes_of(tensors: dict[str, Any]) -> dict[str, Shape | None]:
    return {
        name: None if x.shape.rank is None else [-1 if size is None else size for size in x.shape]
        for name, x in tensors.items()
    }
