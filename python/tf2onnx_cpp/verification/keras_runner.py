"""A Keras source, called eagerly, behind the inputs and outputs of the converted model."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from . import keras_config, keras_versions
from .failure import UNSUPPORTED, Failure
from .keras_config import Spec
from .keras_files import StoredModel, first_cause, load_stored, read_model
from .keras_graph import Place, Walk, graph_of
from .plan import KerasSource, Origin, Plan
from .runner import Array, Arrays, Rejected, gist
from .source_arrays import constant_of, from_source, origins, to_source


def place_of(origin: Origin) -> Place:
    return tuple(origin.path), origin.output


def state_variables(layer: Any) -> Iterator[Any]:
    """A forward layer's come before its backward layer's."""
    for each in layer._flatten_layers():
        if getattr(each, "stateful", False) and hasattr(each, "cell"):
            yield from tf.nest.flatten(each.states)


def tensor_of(array: Array, origin: Origin) -> Any:
    array = to_source(array, origin)
    return tf.constant(array) if origin.dtype == "string" else tf.cast(array, origin.dtype)


def no_such_value(problem: str) -> Failure:
    """For masks, and the values inside a wrapper or inside a model that is left out."""
    return Failure(
        UNSUPPORTED,
        f"{problem}; cut the model at results of whole layers, or give the expected outputs with "
        "--data",
    )


def refuse_feature_space(model: keras_config.Config) -> None:
    if any(item["class_name"] == "FeatureSpace" for item in keras_config.objects_in(model)):
        raise Failure(
            UNSUPPORTED,
            "a FeatureSpace is not compared as a whole; give the expected outputs with --data, or "
            "build the model from its get_inputs() and get_encoded_features()",
        )


class KerasRunner:
    def __init__(self, plan: Plan, path: Path, weights: Path | None, folder: Path) -> None:
        assert isinstance(plan.source, KerasSource)
        self.plan, self.source = plan, plan.source
        written_by = tuple(self.source.version)
        self.keras = keras_versions.keras_for(written_by)
        self.title = keras_versions.title_of(self.keras)
        self.warnings: list[str] = []
        constants = self.source.constants
        self.constants = {name: constant_of(each) for name, each in constants.items()}
        self.fed = origins(plan.inputs) | {
            name: Origin.parse(each["origin"]) for name, each in constants.items()
        }
        for name, origin in self.fed.items():
            if not origin.path and origin.position is None:
                raise no_such_value(f"{self.title} can't be fed {name}")
        way_out = keras_versions.way_out(self.keras, written_by)
        try:
            stored = read_model(path, weights)
            self.make_harmless(stored)
            self.model = load_stored(self.keras, stored, folder, runs_code=False)
            keras_versions.restore_masks(self.model, self.keras, written_by)
            self.first_state = [(each, each.numpy()) for each in state_variables(self.model)]
        except (Failure, MemoryError):
            raise
        except Exception as error:  # Keras raises whatever it runs into.
            raise Failure(
                UNSUPPORTED,
                f"{self.title} can't load {self.source.path}: {first_cause(error)}",
                f"{way_out or 'Give the expected outputs with --data'}.",
            ) from error
        changes = keras_versions.uncorrected_changes(stored.config, self.keras, written_by)
        # Said only if the results differ.
        self.likely_causes = [
            f"{what} otherwise in {self.title}, which is the likely cause of the difference. "
            + way_out
            for what in changes
        ]
        if way_out and not changes:
            self.likely_causes = [f"{self.title} may give the model another meaning. {way_out}"]

    def cut_specs(self) -> dict[tuple[str, int], Spec]:
        specs: dict[tuple[str, int], Spec] = {}
        for value in self.plan.inputs:
            if value.origin and len(value.origin.path) == 1 and value.shape is not None:
                sizes = [size if isinstance(size, int) else None for size in value.shape]
                axes = np.argsort(value.origin.permutation or range(len(sizes)))
                shape = [sizes[axis] for axis in axes]
                specs[value.origin.path[0][0], value.origin.output] = (value.origin.dtype, shape)
        return specs

    def make_harmless(self, stored: StoredModel) -> None:
        config, keras, source = stored.config, self.keras, self.source
        keras_config.drop_unused_settings(config)
        keras_versions.respell(config, tuple(source.version))
        if source.inference_mode:
            keras_config.drop_training_arguments(config)
        refuse_feature_space(config)
        if not keras_config.foreign_part(config, keras, source.functions):
            return
        # The layers that are cut off need not be loaded.
        layers = keras_config.layers_of(config)
        kept = [
            layer
            for layer in layers
            if keras_config.name_of(layer) in source.needed or layer["class_name"] == "InputLayer"
        ]
        # A stand-in is still given the arguments of its calls.
        calls = [layer.get("inbound_nodes") for layer in layers]
        rest = {key: v for key, v in keras_config.settings_of(config).items() if key != "layers"}
        checked = {**config, "config": {**rest, "layers": kept, "calls": calls}}
        if part := keras_config.foreign_part(checked, keras, source.functions):
            raise Failure(
                UNSUPPORTED,
                f"{source.path} holds {part}, which could run code or is unknown to {self.title}, "
                "so it is not loaded.",
                "Give the expected outputs with --data, or if you trust a file with Python code, "
                "add --run-keras-code.",
            )
        stored.left_out = keras_config.replace_layers(
            config, keras, source.needed, self.cut_specs()
        )

    def variable_of(self, origin: Origin) -> Any:
        layer = self.model
        for name, _ in origin.path:
            layer = layer.get_layer(name)
        return list(state_variables(layer))[origin.position or 0]

    def compute(self, arrays: Arrays, wanted: dict[str, Origin]) -> dict[str, Any]:
        graph = graph_of(self.model)
        inputs: list[Any] = [None] * len(graph.inputs)
        cuts: dict[Place, Any] = {}
        for variable, value in self.first_state:
            variable.assign(value)
        for name, origin in self.fed.items():
            tensor = tensor_of(arrays[name], origin)
            if origin.variable:
                variable = self.variable_of(origin)
                variable.assign(tf.cast(tensor, variable.dtype))
            elif origin.position is not None:
                inputs[origin.position] = tensor
            else:
                cuts[place_of(origin)] = tensor
        walk = Walk(cuts)
        is_whole = not cuts and not self.has_stand_ins() and all(x is not None for x in inputs)
        if is_whole and all(origin.position is not None for origin in wanted.values()):
            packed = tf.nest.pack_sequence_as(graph.input, inputs)
            outputs = tf.nest.flatten(self.model(packed, training=False))
        else:
            outputs = walk.through(graph, inputs, (), training=False)

        def result(origin: Origin) -> Any:
            if origin.variable:
                return self.variable_of(origin).numpy()
            if origin.position is not None:
                return outputs[origin.position]
            return walk.results.get(place_of(origin))

        return {name: result(origin) for name, origin in wanted.items()}

    def has_stand_ins(self) -> bool:
        return any(hasattr(layer, "is_stand_in") for layer in self.model.layers)

    def run(self, inputs: Arrays, wanted: dict[str, Origin]) -> Arrays:
        try:
            results = self.compute(self.constants | inputs, wanted)
            return {
                name: from_source(result, wanted[name])
                for name, result in results.items()
                if result is not None
            }
        except MemoryError:
            raise
        except Exception as error:  # The layers raise whatever they run into.
            raise Rejected(gist(error)) from error

    def outputs(self, inputs: Arrays) -> Arrays:
        wanted = origins(self.plan.outputs)
        results = self.run(inputs, wanted)
        for name in sorted(wanted.keys() - results.keys()):
            raise no_such_value(f"{self.title} can't compute {name} from these inputs")
        return results

    def layers(self, inputs: Arrays) -> Arrays:
        return self.run(inputs, origins(self.plan.layers))
