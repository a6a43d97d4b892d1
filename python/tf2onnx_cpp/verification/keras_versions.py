"""The same config can mean something else to another Keras than the one that wrote it."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
from typing import Any

import tensorflow as tf

from .failure import missing_packages
from .keras_config import Config, drop_training_arguments, objects_in, settings_of

Version = tuple[int, ...]

KERAS1_CLASSES = {f"Convolution{rank}D": f"Conv{rank}D" for rank in (1, 2, 3)}
KERAS1_MERGES = {
    **{"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum"},
    "concat": "Concatenate",
}
KERAS1_KEYS = {
    **{"output_dim": "units", "nb_filter": "filters", "filter_length": "kernel_size"},
    **{"border_mode": "padding", "subsample": "strides", "subsample_length": "strides"},
    **{"stride": "strides", "pool_length": "pool_size", "bias": "use_bias", "p": "rate"},
    **{"inner_activation": "recurrent_activation", "input_dtype": "dtype"},
}
KERAS1_FOR_TRAINING = re.compile(r"(.*_)?init|dropout(_[WU])?|consume_less")
MERGES = {"Add", "Average", "Concatenate", "Dot", "Maximum", "Minimum", "Multiply", "Subtract"}
WITH_SOFTMAX = {"Softmax", "MultiHeadAttention", "GroupedQueryAttention"}


def version_of(keras: Any) -> Version:
    return tuple(map(int, re.findall(r"\d+", keras.__version__)[:3]))


def keras_for(written_by: Version) -> Any:
    """Keras 3 changes hard_sigmoid and masks, so older files need Keras 2."""
    is_old = (0,) < written_by < (3,)
    for name in ("tf_keras", "keras") if is_old else ("keras",):
        if importlib.util.find_spec(name):
            keras = importlib.import_module(name)
            if not written_by or is_old == (version_of(keras) < (3,)):
                return keras
    package = "tf_keras" if is_old else "'keras>=3'"
    raise missing_packages([package], f"lacks Keras {2 if is_old else 3}, which this file needs")


def title_of(keras: Any) -> str:
    return f"Keras {keras.__version__}"


def respell_keras1(item: Config, settings: Config) -> None:
    name = item["class_name"]
    item["class_name"] = KERAS1_CLASSES.get(name, name)
    if name == "Merge" and str(settings.get("mode")) in KERAS1_MERGES and "layers" not in settings:
        item["class_name"] = KERAS1_MERGES[settings["mode"]]
        axis = {"axis": settings["concat_axis"]} if settings["mode"] == "concat" else {}
        item["config"] = {"name": settings["name"], **axis}
    if name == "BatchNormalization" and settings.get("mode") == 0:
        del settings["mode"]
    if "nb_row" in settings:
        settings["kernel_size"] = [settings.pop("nb_row"), settings.pop("nb_col")]
    if "dim_ordering" in settings:
        is_first = settings.pop("dim_ordering") == "th"
        settings["data_format"] = "channels_first" if is_first else "channels_last"
    for key in list(settings):
        if KERAS1_FOR_TRAINING.fullmatch(key):
            del settings[key]
        elif key in KERAS1_KEYS and (name, key) != ("Embedding", "output_dim"):
            settings[KERAS1_KEYS[key]] = settings.pop(key)


def respell(model: Config, written_by: Version) -> None:
    """Says what an old config means in the words of the newest Keras of its generation."""
    if (3,) <= written_by < (3, 16):  # A model's training=False overrode what its calls say.
        drop_training_arguments(model)
    for item in objects_in(model) if (0,) < written_by < (3,) else ():
        settings = settings_of(item)
        if item["class_name"] in ("GRU", "GRUCell"):
            settings.setdefault("reset_after", False)
        if written_by < (2,):
            respell_keras1(item, settings)


def merge_without_masks(merge: Any, inputs: list[Any]) -> Any:
    return merge([tf.identity(each) for each in inputs])


def restore_masks(model: Any, keras: Any, written_by: Version) -> None:
    """Makes masks travel as they did when the file was written."""
    installed = version_of(keras)
    if written_by < (3,) or installed < (3,):
        return
    recurrent = (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed)
    for layer in model._flatten_layers():
        if written_by < (3, 16) <= installed and isinstance(layer, recurrent):
            layer.supports_masking = True
        if written_by < (3, 4) <= installed and type(layer).__name__ in MERGES:
            layer.supports_masking = False
            layer._merge_function = functools.partial(merge_without_masks, layer._merge_function)


def uncorrected_changes(model: Config, keras: Any, written_by: Version) -> list[str]:
    """What the installed Keras is known to do otherwise with this model, as in "X treats Y"."""
    installed = version_of(keras)
    items = list(objects_in(model))
    classes = {str(item["class_name"]) for item in items}
    has_masks = "Masking" in classes or any(
        settings_of(item).get("mask_zero") or "mask'" in str(item.get("inbound_nodes"))
        for item in items
    )
    if written_by < (3,) or not has_masks:
        return []
    changes = []
    if classes & WITH_SOFTMAX and (written_by < (3, 10)) != (installed < (3, 10)):
        changes.append("softmax and attention treat masks")
    if installed < (3, 4) <= written_by and classes & MERGES:
        changes.append("merging layers treat masks")
    if installed < (3, 16) <= written_by:
        changes.append("recurrent layers treat masks")
    return changes


def way_out(keras: Any, written_by: Version) -> str:
    """Empty where the installed Keras is the one that wrote the file."""
    if not written_by or written_by[:2] == version_of(keras)[:2]:
        return ""
    release = ".".join(map(str, written_by[:2]))
    if written_by < (3,):
        return f"Keras {release} wrote the file; give the outputs that it computes with --data"
    return f"Keras {release} wrote the file; get it with: pip install 'keras=={release}.*'"
