"""Keras loads two kinds of file, and only by their endings. So it gets a copy of that form.

The copy has the config that we have checked, and the weights as they are.
"""

from __future__ import annotations

import json
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .keras_config import register_layers_of_applications
from .runner import Array, Arrays, gist
from .tfjs_files import read_json, read_weights

WEIGHTS = "model.weights.h5"
SHARDED_WEIGHTS = "model.weights.json"


@dataclass
class StoredModel:
    config: dict[str, Any]
    # The file that holds or lists them.
    weights: Path
    # The archive or the folder that may hold assets/.
    assets: Path | None
    # Of a TensorFlow.js model.
    manifest: list[dict[str, Any]] | None = None
    # Layers whose weights are not to be loaded.
    left_out: set[str] = field(default_factory=set)


def is_zip(path: Path) -> bool:
    """zipfile would also take an HDF5 file with weights that look like the end of an archive."""
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def read_model(path: Path, weights: Path | None) -> StoredModel:
    manifest = assets = None
    if is_zip(path):
        with zipfile.ZipFile(path) as archive:
            config, assets = json.loads(archive.read("config.json")), path
    elif h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            config = json.loads(file.attrs["model_config"])
    else:
        content = read_json(path)
        config = content.get("modelTopology", content)
        config = config.get("model_config", config)
        manifest = None if weights else content.get("weightsManifest")
        assets = path.parent if path.name == "config.json" else None
    if weights and (weights.is_dir() or is_zip(weights)):
        assets = weights
    if weights and weights.is_dir():
        weights /= WEIGHTS if (weights / WEIGHTS).exists() else SHARDED_WEIGHTS
    return StoredModel(config, weights or path, assets, manifest)


def copy_members(path: Path, prefix: str, copy: zipfile.ZipFile) -> None:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith(prefix) and ".." not in name.split("/") and not name.endswith("/"):
                with archive.open(name) as old, copy.open(name, "w", force_zip64=True) as new:
                    shutil.copyfileobj(old, new)


def write_archive(stored: StoredModel, path: Path) -> Path:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as copy:
        copy.writestr("config.json", json.dumps(stored.config))
        copy.writestr("metadata.json", "{}")
        if is_zip(stored.weights):
            copy_members(stored.weights, WEIGHTS, copy)
        else:
            copy.write(stored.weights, WEIGHTS)
        if stored.assets and stored.assets.is_dir():
            for asset in filter(Path.is_file, (stored.assets / "assets").rglob("*")):
                copy.write(asset, asset.relative_to(stored.assets))
        elif stored.assets:
            copy_members(stored.assets, "assets/", copy)
    return path


def write_legacy_file(stored: StoredModel, weights: Any, path: Path) -> Path:
    with h5py.File(path, "w") as copy:
        copy.attrs["model_config"] = json.dumps(stored.config)
        copy.copy(weights, "model_weights")
        for name in stored.left_out.intersection(weights):
            copy["model_weights"][name].attrs["weight_names"] = []
    return path


def layers_within(model: Any) -> Iterator[Any]:
    for layer in model.layers:
        yield from layers_within(layer) if hasattr(layer, "layers") else [layer]


def assign_by_name(model: Any, weights: Arrays) -> None:
    """A name has the layer's in it, and ends in a role. Weights of one role are in order."""
    for layer in layers_within(model):
        by_role: dict[str, list[Array]] = defaultdict(list)
        for name, array in weights.items():
            owners, _, role = name.rpartition("/")
            if f"/{layer.name}/" in f"/{owners}/":
                by_role[role].append(array)
        for variable in layer.weights:
            role = re.sub(r".*/|:0$", "", variable.name)
            if not by_role[role]:
                raise ValueError(f"no weight is named as the {role} of {layer.name}")
            variable.assign(np.asarray(by_role[role].pop(0), variable.numpy().dtype))


def first_cause(error: BaseException) -> str:
    """Keras wraps an error once for each level of the config, and quotes that level in full."""
    while error.__context__ and "Exception encountered: " in str(error):
        error = error.__context__
    return gist(error)


def load_stored(keras: Any, stored: StoredModel, folder: Path, runs_code: bool) -> Any:
    register_layers_of_applications(keras)
    model = load_copy(keras, stored, folder, runs_code)
    # Keras 3.16 does not connect the layers of some older Sequential models.
    if getattr(model, "_functional", True) is None:
        model._maybe_rebuild()
    return model


def load_copy(keras: Any, stored: StoredModel, folder: Path, runs_code: bool) -> Any:
    def load(path: Path) -> Any:
        try:
            if path.suffix == ".h5" and keras.__version__.startswith("2."):
                return keras.models.load_model(str(path), compile=False)
            return keras.models.load_model(str(path), compile=False, safe_mode=not runs_code)
        finally:
            path.unlink()

    if stored.manifest is None and is_zip(stored.weights):
        return load(write_archive(stored, folder / "copy.keras"))
    if stored.manifest is None and h5py.is_hdf5(stored.weights):
        with h5py.File(stored.weights, "r") as file:
            group = file.get("model_weights", file)
            is_legacy = any(name.startswith("layer_names") for name in group.attrs)
            if is_legacy:
                return load(write_legacy_file(stored, group, folder / "copy.h5"))
        return load(write_archive(stored, folder / "copy.keras"))
    if runs_code and hasattr(keras, "config") and hasattr(keras, "ops"):
        keras.config.enable_unsafe_deserialization()
    model = keras.models.model_from_json(json.dumps(stored.config))
    if stored.manifest is None:
        model.load_weights(str(stored.weights))
    else:
        assign_by_name(model, read_weights(stored.manifest, stored.weights.parent))
    return model
