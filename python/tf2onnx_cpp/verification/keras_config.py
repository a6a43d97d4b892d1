"""Keras runs what a config names while it loads it. So it gets only its own layers."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Collection, Iterator
from typing import Any

import tensorflow as tf

from .tf_effects import reaches_outside

Config = dict[str, Any]
# The type and the shape of a result.
Spec = tuple[str, Any]

OWN_MODULE = re.compile(r"(tf_)?keras(\.\w+)*|builtins")
FOR_TRAINING = re.compile(r"(.*_)?(initializer|regularizer|constraint)")
HOLD_CODE = {"Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
# Keras writes these, but has them in no public module.
UNLISTED = {
    *("Functional", "Model", "Sequential", "AddLoss", "AddMetric", "InstanceProperty"),
    *("TensorShape", "Policy", "FloatDTypePolicy", "TFDConcat", "TFDIdentity"),
    *("__bytes__", "__ellipsis__", "__keras_tensor__", "__numpy__", "__slice__"),
    *("__tensor__", "__tuple__"),
}
# The layers that keras.applications defines, by the names that files give them.
OF_APPLICATIONS = {
    "LayerScale": "convnext",
    "StochasticDepth": "convnext",
    "CustomScaleLayer": "inception_resnet_v2",
    "Custom>CustomScaleLayer": "inception_resnet_v2",
}


def register_layers_of_applications(keras: Any) -> None:
    """Without that, Keras can't load its own ConvNeXt from an .h5 file."""
    for name, home in OF_APPLICATIONS.items():
        if module := sys.modules.get(f"{keras.__name__}.src.applications.{home}"):
            keras.utils.get_custom_objects()[name] = getattr(module, name.rpartition(">")[2])


def nested(json: Any) -> Iterator[Any]:
    """The parts of a part are visited after the caller has seen it, and may have changed it."""
    yield json
    if isinstance(json, (dict, list)):
        for part in json.values() if isinstance(json, dict) else json:
            yield from nested(part)


def objects_in(json: Any) -> Iterator[Config]:
    return (part for part in nested(json) if isinstance(part, dict) and "class_name" in part)


def settings_of(item: Config) -> Config:
    settings = item.get("config")
    return settings if isinstance(settings, dict) else {}


def layers_of(model: Config) -> list[Config]:
    layers: list[Config] = settings_of(model).get("layers") or model["config"]
    return layers


def name_of(layer: Config) -> str:
    return str(layer.get("name") or settings_of(layer).get("name"))


def drop_unused_settings(model: Config) -> None:
    """They may name any function or file. The vocabulary of a file is among the assets."""
    for item in objects_in(model):
        item.pop("compile_config", None)
        settings = settings_of(item)
        for key in list(settings):
            is_path = key in ("vocabulary", "idf_weights") and isinstance(settings[key], str)
            if is_path or FOR_TRAINING.fullmatch(key):
                del settings[key]


def drop_training_arguments(model: Config) -> None:
    for item in objects_in(model):
        for part in nested(item.get("inbound_nodes")):
            if isinstance(part, dict) and part.get("training") is True:
                part["training"] = False


def is_op_class(module: str, name: str) -> bool:
    return module.startswith("keras.src.ops.") and inspect.isclass(
        getattr(sys.modules.get(module), name, None)
    )


def only_computes(item: Config, keras: Any, functions: Collection[str]) -> bool:
    """An older loader goes by the class alone, and a newer one by the module too."""
    name, module, settings = str(item["class_name"]), item.get("module"), settings_of(item)
    if name in HOLD_CODE or (module is not None and not OWN_MODULE.fullmatch(str(module))):
        return False
    if name == "function":
        name = str(item.get("config"))
        return (
            (module == "builtins" or str(module).endswith(".activations"))
            and inspect.isfunction(getattr(keras.activations, name, None))
            and name not in ("get", "serialize", "deserialize")
        )
    if (item.get("registered_name") or name) in OF_APPLICATIONS and name in OF_APPLICATIONS:
        return True
    if item.get("registered_name") not in (None, name):
        return False
    if name in ("TFOpLambda", "SlicingOpLambda"):
        return settings.get("function") in functions
    if name == "TensorFlowOpLayer":
        return not reaches_outside(str(settings.get("node_def", {}).get("op")))
    if name in UNLISTED or is_op_class(str(module), name):
        return True
    homes = (getattr(keras, home, None) for home in ("layers", "dtype_policies", "quantizers"))
    return any(inspect.isclass(getattr(home, name, None)) for home in homes)


def foreign_part(config: Config, keras: Any, functions: Collection[str]) -> str | None:
    """Describes the first thing that is not known to be harmless."""
    for item in objects_in(config):
        if not only_computes(item, keras, functions):
            kind = item.get("registered_name") or item["class_name"]
            return f"{settings_of(item).get('name', item.get('config'))} ({kind})"
    return None


def stand_in_class(keras: Any, class_name: str, specs: list[Spec]) -> type:
    """A layer that only has results of these types. A .keras file counts layers by their class."""

    def results(make: Any) -> Any:
        made = [make(dtype=dtype, shape=shape) for dtype, shape in specs]
        return made if len(made) > 1 else made[0]

    def initialize(self: Any, name: str) -> None:
        keras.layers.Layer.__init__(self, name=name)
        self._allow_non_tensor_positional_args = True

    members = {
        "__init__": initialize,
        "is_stand_in": True,
        "call": lambda self, inputs, *args, **kwargs: results(tf.compat.v1.placeholder),
        "compute_output_spec": lambda self, *args, **kwargs: results(keras.KerasTensor),
        "load_own_variables": lambda self, store: None,
        "_load_own_variables": lambda self, store: None,
    }
    return type(class_name, (keras.layers.Layer,), members)


def result_count(model: Config, layer: str) -> int:
    """A config refers to a tensor as [layer, call, output]."""
    references = (p for p in nested(model) if isinstance(p, list) and p[:1] == [layer] and p[2:])
    return 1 + max((each[2] for each in references if isinstance(each[2], int)), default=0)


def replace_layers(
    model: Config, keras: Any, needed: Collection[str], fed: dict[tuple[str, int], Spec]
) -> set[str]:
    """Puts stand-ins in the place of all other layers, and returns their names."""
    replaced: set[str] = set()
    for layer in layers_of(model):
        name = name_of(layer)
        if name in needed or layer["class_name"] == "InputLayer":
            continue
        specs = [fed.get((name, i), ("float32", [None])) for i in range(result_count(model, name))]
        is_op = ".ops" in str(layer.get("module"))
        key = f"stand_in_{len(replaced)}"
        original = "Op" if is_op else str(layer["class_name"])
        keras.utils.get_custom_objects()[key] = stand_in_class(keras, original, specs)
        layer.pop("build_config", None)
        layer.update(class_name=key, config={"name": name})
        if "module" in layer:
            layer.update(module=None, registered_name=key)
        replaced.add(name)
    return replaced
