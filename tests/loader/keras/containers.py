"""Small Keras models, and ways to pack their files differently from Keras."""

import functools
import io
import json
import tempfile
import warnings
import zipfile
from pathlib import Path

import h5py
import numpy as np
from harness.keras_cases import keras_of, randomize, save

X = np.random.default_rng(0).normal(size=[2, 3]).astype(np.float32)


@functools.cache
def two_layers(generation=3, seed=0):
    """Both kernels have one shape, so that only the results can show a mix-up."""
    keras = keras_of(generation)
    x = keras.Input([3], name="x")
    y = keras.layers.Dense(3, "tanh", name=f"second{seed}")(x)
    return randomize(keras.Model(x, keras.layers.Dense(3, name=f"first{seed}")(y)), seed)


def varied(generation):
    """An inner model, a mask, a convolution and a recurrent layer, of the smallest sizes."""
    keras = keras_of(generation)
    layers = keras.layers
    tokens = keras.Input([4], dtype="int32")
    x = layers.Embedding(5, 2, mask_zero=True)(tokens)
    inner = keras.Sequential([layers.Conv1D(2, 2, padding="same"), layers.BatchNormalization()])
    with warnings.catch_warnings(action="ignore"):  # Of the masks that are dropped.
        y = layers.Concatenate()([layers.GRU(2)(x), layers.GlobalMaxPooling1D()(inner(x))])
    return randomize(keras.Model(tokens, y * 2))


@functools.cache
def saved_bytes(name, generation=3):
    with tempfile.TemporaryDirectory() as folder:
        return save(two_layers(generation), Path(folder, name)).read_bytes()


def members_of(content=None):
    with zipfile.ZipFile(io.BytesIO(content or saved_bytes("model.keras"))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(members, method=zipfile.ZIP_STORED, path="model.keras"):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path(path)


def write_folder(members, folder="model"):
    for name, content in members.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)
    return Path(folder)


def write_legacy(path="model.h5", write=h5py.Group.create_dataset, **options):
    """Copies Keras 2's file of two_layers(). `write(group, name, data=...)` stores a weight."""

    def copy(source, target):
        target.attrs.update(source.attrs)
        for name, member in source.items():
            if isinstance(member, h5py.Group):
                copy(member, target.create_group(name))
            else:
                write(target, name, data=member[()])

    with (
        h5py.File(io.BytesIO(saved_bytes("model.h5", 2))) as source,
        h5py.File(path, "w", **options) as target,
    ):
        copy(source, target)
    return Path(path)


def write_chain(names, path="model.h5"):
    """Dense layers of those names, each of which adds its own number. Returns their sum."""
    first = {"class_name": "InputLayer", "config": {"name": "x", "batch_input_shape": [None, 1]}}
    first["config"]["dtype"] = "float32"
    layers = [
        {"class_name": "Dense", "config": {"name": name, "units": 1, "activation": "linear"}}
        for name in names
    ]
    config = {"class_name": "Sequential", "config": {"name": "chain", "layers": [first, *layers]}}
    with h5py.File(path, "w") as file:
        file.attrs.update(model_config=json.dumps(config), keras_version="2.15.0")
        weights = file.create_group("model_weights")
        for piece, start in enumerate(range(0, len(names), 100)):
            weights.attrs[f"layer_names{piece}"] = [each.encode() for each in names[start:][:100]]
        for number, name in enumerate(names):
            layer = weights.create_group(name)
            layer.attrs.update(weight_names0=[b"kernel"], weight_names1=[b"bias"])
            layer.update(kernel=np.float32([[1]]), bias=np.float32([number]))
    return sum(range(len(names)))
