"""The source in TensorFlow, behind the inputs and outputs of the converted model."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from . import tf_model, tfjs_model
from .failure import UNSUPPORTED, Failure
from .plan import Feature, Origin, Plan, Source, Value
from .runner import Arrays, Endless, Rejected, gist
from .source_arrays import constant_of, from_source, origins, to_source
from .tf_channels import avoid_channels_first
from .tf_examples import examples_by_tensor
from .tf_frozen_writes import drop_writes_to_constants
from .tf_graph import FED_OPS, Graph, node_of
from .tf_session import Session

WAY_OUT = "Give the expected outputs with --data, or another TensorFlow with --python."


def source_rank(value: Value) -> int | None:
    if value.shape is None or value.origin is None:
        return None
    return len(value.shape) - value.origin.dtype.startswith("complex")


class TensorFlowRunner:
    def __init__(self, plan: Plan, path: Path, checkpoint: Path | None) -> None:
        assert isinstance(plan.source, Source)
        self.title = f"TensorFlow {tf.__version__}"
        self.input_origins = origins([value for value in plan.inputs if not value.feature])
        self.feature_origins = origins([value for value in plan.inputs if value.feature])
        self.examples = examples_by_tensor(
            {value.name: value.feature for value in plan.inputs if value.feature},
            [Feature(**fields) for fields in plan.source.unfed_features],
        )
        self.input_ranks = {value.name: source_rank(value) for value in plan.inputs}
        self.output_origins = origins(plan.outputs)
        self.layer_origins = origins(plan.layers) | self.output_origins
        self.fixed: dict[str, Any] = {}
        try:
            self.load(plan.source, path.absolute(), checkpoint and checkpoint.absolute())
        except Failure:
            raise
        except Exception as error:
            raise Failure(
                UNSUPPORTED, f"{self.title} can't load {path}: {gist(error)}", WAY_OUT
            ) from error
        self.warnings = self.session.warnings

    def load(self, source: Source, path: Path, checkpoint: Path | None) -> None:
        is_tfjs = source.format == "TensorFlow.js"
        model = tfjs_model.load(path) if is_tfjs else tf_model.load(source, path)
        self.graph = Graph(model.graph_def)
        drop_writes_to_constants(self.graph)
        for group, tensors in (
            (self.input_origins, model.inputs),
            (self.output_origins, model.outputs),
        ):
            for origin in group.values():
                origin.tensor = tensors.get(origin.key, origin.tensor)
                self.expose(origin.variable or origin.tensor)
        for name, origin in self.input_origins.items():
            if not origin.variable:
                self.cut(origin.tensor, origin.dtype, self.input_ranks[name])
        for tensor, examples in self.examples.items():
            self.cut(tensor, "string", len(examples.shape))
        for tensor, fields in source.constants.items():
            feed = self.cut(tensor, fields["dtype"], len(fields["shape"]))
            self.fixed[feed] = constant_of(fields, tf.as_dtype(fields["dtype"]).as_numpy_dtype)
        averages = self.use_inference_mode(source)

        outputs = [origin.variable or origin.tensor for origin in self.output_origins.values()]
        self.writes = [self.graph.expose_node_around(write) for write in source.writes]
        outputs += self.writes
        self.layer_origins = {
            name: origin
            for name, origin in self.layer_origins.items()
            if origin.variable or self.graph.expose(origin.tensor)
        }
        avoid_channels_first(self.graph, outputs)
        self.graph.detach_from_unfed(outputs)
        self.feed_idle_inputs(outputs)
        roots = [*outputs, *averages.values(), *self.fixed, *self.examples]
        roots += [origin.variable or origin.tensor for origin in self.input_origins.values()]
        self.session = Session(model, self.graph, roots, source, path.parent, checkpoint)
        self.fixed |= {feed: self.session.read(variable) for feed, variable in averages.items()}
        needed = self.graph.upstream(roots)
        for node in list(needed.values()):
            if node.op.startswith("Inplace"):  # It overwrites its input before that is fetched.
                needed.pop(node_of(self.graph.resolve(node.input[0])), None)
        self.layer_origins = {
            name: origin
            for name, origin in self.layer_origins.items()
            if origin.variable or node_of(self.graph.resolve(origin.tensor)) in needed
        }

    def stop_rewriting(self) -> None:
        self.session.stop_rewriting()

    def expose(self, tensor: str) -> None:
        if not self.graph.expose(tensor):
            raise Failure(
                UNSUPPORTED,
                f"TensorFlow can't reach {tensor}, which is inside a loop or a branch, so it can't "
                "run this part of the model; give the expected outputs with --data",
            )

    def cut(self, tensor: str, dtype: Any, rank: int | None) -> str:
        self.expose(tensor)
        self.graph.stand_ins[tensor] = self.graph.add_feed(tf.as_dtype(dtype), rank)
        return self.graph.stand_ins[tensor]

    def use_inference_mode(self, source: Source) -> dict[str, str]:
        """Returns the variables to feed. Read in the graph, they would race with updates."""
        graph = self.graph
        averages = {}

        def stored(variable: str, dtype: int) -> str:
            feed = graph.add_feed(tf.as_dtype(dtype))
            averages[feed] = variable
            return feed

        for name, variables in source.batch_norms.items():
            self.expose(name)
            node = graph.nodes[name]
            node.attr["is_training"].b = False
            dtype = node.attr["U" if "U" in node.attr else "T"].type
            node.input[3:5] = [stored(variable, dtype) for variable in variables]
        for tensor, variable in source.statistics.items():
            self.expose(tensor)
            node = graph.nodes[node_of(tensor)]
            dtype = tf.as_dtype(node.attr["T"].type)
            batch = graph.add(node.op, f"{node.name}/of_batch", node.input)
            graph.nodes[node_of(batch)].attr.MergeFrom(node.attr)
            shape = graph.add("Shape", f"{node.name}/shape", [batch], T=dtype)
            inputs = [stored(variable, node.attr["T"].type), shape]
            graph.stand_ins[tensor] = graph.add("Reshape", f"{node.name}/moving", inputs, T=dtype)
        for result, kept in source.dropouts.items():
            self.expose(result)
            self.expose(kept)
            graph.stand_ins[result] = kept
        return averages

    def feed_idle_inputs(self, outputs: list[str]) -> None:
        """A loop or a branch that is not taken may still ask for one."""
        for node in self.graph.upstream(outputs).values():
            if node.op in FED_OPS and node.attr["dtype"].type != tf.resource.as_datatype_enum:
                dtype = tf.as_dtype(node.attr["dtype"].type)
                shape = [dim.size if dim.size >= 0 else 1 for dim in node.attr["shape"].shape.dim]
                blank = b"" if dtype == tf.string else 0
                self.fixed[f"{node.name}:0"] = np.full(shape, blank, dtype.as_numpy_dtype)

    def run(self, inputs: Arrays, wanted: dict[str, Origin]) -> Arrays:
        feeds, state = dict(self.fixed), {}
        for name, origin in self.input_origins.items():
            if origin.variable:
                state[origin.variable] = to_source(inputs[name], origin)
            else:
                feeds[self.graph.resolve(origin.tensor)] = to_source(inputs[name], origin)
        tensors = {n: self.graph.resolve(o.tensor) for n, o in wanted.items() if not o.variable}
        features = {
            n: to_source(inputs[n], o) for n, o in self.feature_origins.items() if n in inputs
        }
        try:
            for tensor, examples in self.examples.items():
                feeds[self.graph.resolve(tensor)] = examples.serialized(features)
            fetched = self.session.run([*tensors.values(), *self.writes], feeds, state)
            results = dict(zip(tensors, fetched))
            results |= {n: self.session.read(o.variable) for n, o in wanted.items() if o.variable}
        except tf.errors.DeadlineExceededError as error:
            raise Endless("a loop does not end in time") from error
        except (tf.errors.OpError, ValueError) as error:
            if missing := re.search(r"No (OpKernel was )?registered .*", str(error)):
                message = f"{self.title} lacks a kernel: {missing[0][:300]}"
                raise Failure(UNSUPPORTED, message, WAY_OUT) from error
            raise Rejected(gist(error)) from error
        return {name: from_source(results[name], origin) for name, origin in wanted.items()}

    def outputs(self, inputs: Arrays) -> Arrays:
        return self.run(inputs, self.output_origins)

    def layers(self, inputs: Arrays) -> Arrays:
        return self.run_what_can(inputs, list(self.layer_origins))

    def run_what_can(self, inputs: Arrays, names: list[str]) -> Arrays:
        """A tensor in a loop, or in a branch that is not taken, fails the whole run."""
        wanted = {name: self.layer_origins[name] for name in names}
        try:
            return self.run(inputs, wanted | self.output_origins)
        except Rejected:
            self.outputs(inputs)
            if len(names) < 2:
                return {}
        half = len(names) // 2
        return self.run_what_can(inputs, names[:half]) | self.run_what_can(inputs, names[half:])
