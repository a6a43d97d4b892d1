"""A session whose variables and tables are filled as TensorFlow's own loaders fill them."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from .plan import Source
from .runner import Array, gist, working_folder
from .tf_effects import confine, obstacles, readable_paths
from .tf_graph import Graph, node_of
from .tf_model import Model

v1 = tf.compat.v1

VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")
WRITES = re.compile("Assign|^(Resource)?Scatter|CountUpTo|Apply")
LOOPS = ("LoopCond", "While", "StatelessWhile", "XlaWhile")
TABLE_FILLERS = ("InitializeTable", "LookupTableImport")


class Session:
    def __init__(
        self,
        model: Model,
        graph: Graph,
        roots: list[str],
        source: Source,
        folder: Path,
        checkpoint: Path | None,
    ) -> None:
        self.source = source
        self.checkpoint = checkpoint
        self.warnings: list[str] = []
        needed = graph.upstream(roots)
        self.variables = [name for name, node in needed.items() if node.op in VARIABLE_OPS]
        ops = {node.op for node in graph.with_bodies(needed.values())}
        self.changes_state = any(map(WRITES.search, ops))
        self.has_loop = not ops.isdisjoint(LOOPS)
        self.options = v1.RunOptions()
        has_state = self.variables or any("Mutable" in node.op for node in needed.values())
        self.restores = bool(has_state and checkpoint and source.arguments is None)
        self.saver = model.saver if self.restores else None
        if self.saver and any(obstacles(graph.with_bodies(graph.upstream(self.saver).values()))):
            self.saver = None
        # tf.saved_model.save gives the Saver copies of a Keras 3 model's variables.
        saved = graph.upstream(self.saver or ())
        self.unsaved = [name for name in self.variables if name not in saved]
        self.assets = dict(model.assets)
        self.init_ops = model.init_ops
        if self.init_ops is None:
            self.init_ops = self.find_table_fillers(graph, needed, folder)

        roots = [*roots, *(self.saver or ()), *self.init_ops]
        kept = graph.upstream(roots)
        self.assets = {name: path for name, path in self.assets.items() if node_of(name) in kept}
        graph_def = graph.export(roots)
        confine(graph_def, readable_paths(folder, checkpoint))
        self.graph = tf.Graph()
        with self.graph.as_default():
            tf.import_graph_def(graph_def, name="")
        self.config = v1.ConfigProto()
        self.session: Any = None
        self.reset()

    def find_table_fillers(self, graph: Graph, needed: dict[str, Any], folder: Path) -> list[str]:
        """A vocabulary's path is that of the machine that trained; the file is beside the model."""
        fillers = {}
        for node in graph.nodes.values():
            table = node_of(node.input[0]) if node.op.startswith(TABLE_FILLERS) else None
            if table not in needed or table in fillers or "Mutable" in needed[table].op:
                continue
            fillers[table] = node.name
            for path in graph.upstream(node.input[1:2] if "TextFile" in node.op else []).values():
                if path.op == "Const":
                    name = re.split(rb"[/\\]", tf.make_ndarray(path.attr["value"].tensor).item())[
                        -1
                    ]
                    self.assets[f"{path.name}:0"] = os.fsencode(folder / os.fsdecode(name))
        return list(fillers.values())

    def reset(self) -> None:
        if self.session is not None:
            self.session.close()
        self.session = v1.Session(graph=self.graph, config=self.config)
        if self.restores and self.checkpoint:
            with working_folder(self.checkpoint.parent):
                name = self.checkpoint.name
                # The oldest format names its shards by a pattern.
                is_whole = os.path.exists(name) or os.path.exists(f"{name}.index")
                self.restore(os.fsencode(f"./{name}" if is_whole else f"./{name}-?????-of-?????"))
        for op in self.init_ops or ():
            self.session.run(node_of(op), self.assets)

    def stop_rewriting(self) -> None:
        self.config.graph_options.rewrite_options.disable_meta_optimizer = True
        self.config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
        self.reset()

    def restore(self, prefix: bytes) -> None:
        problem = "the graph names no Saver that can be run"
        missing = self.variables
        if self.saver:
            try:
                self.session.run(node_of(self.saver[0]), {self.saver[1]: prefix, **self.assets})
                problem, missing = "the model's Saver leaves variables out", self.unsaved
            except tf.errors.OpError as error:
                problem = f"the model's Saver fails ({gist(error)})"
        keys = {name: self.source.variables.get(name) for name in missing}
        for name, entry in keys.items():
            if entry:
                dtype = self.graph.get_operation_by_name(name).get_attr("dtype")
                with self.graph.as_default():
                    [value] = tf.raw_ops.RestoreV2(
                        prefix=prefix,
                        tensor_names=entry[:1],
                        shape_and_slices=entry[1:],
                        dtypes=[dtype],
                    )
                self.assign(name, self.session.run(value))
        if any(entry and entry[0] != name for name, entry in keys.items()):
            self.warnings = [f"{problem}, so the converter's choice of checkpoint keys is trusted"]

    def assign(self, variable: str, value: Array) -> None:
        op = self.graph.get_operation_by_name(variable)
        with self.graph.as_default():
            feed = v1.placeholder(op.get_attr("dtype"))
            if op.type == "VarHandleOp":
                write = tf.raw_ops.AssignVariableOp(resource=op.outputs[0], value=feed)
            else:
                write = tf.raw_ops.Assign(ref=op.outputs[0], value=feed, validate_shape=False)
        self.session.run(write, {feed: value})

    def read(self, variable: str) -> Any:
        op = self.graph.get_operation_by_name(variable)
        value = op.outputs[0]
        if op.type == "VarHandleOp":
            with self.graph.as_default():
                value = tf.raw_ops.ReadVariableOp(resource=value, dtype=op.get_attr("dtype"))
        return self.session.run(value)

    def limit_loops(self, seconds: float) -> None:
        self.options.timeout_in_ms = round(1000 * seconds) if self.has_loop else 0

    def run(self, tensors: list[str], feeds: dict[str, Any], state: dict[str, Array]) -> list[Any]:
        """Each run starts from the stored values, with `state` in place of some."""
        if self.changes_state:
            self.reset()
        for variable, value in state.items():
            self.assign(variable, value)
        return list(self.session.run(tensors, {**self.assets, **feeds}, self.options))
