"""Small Keras models, as keras_fuzzer.cc lays them out."""

import json
import zipfile
from pathlib import Path

import h5py
from fuzz.seeding import write_seeds
from harness.keras_cases import keras_of, save
from loader.keras.containers import members_of, saved_bytes, varied, write_zip


def architecture_and_weights(model, path):
    if path.suffix == ".keras":
        members = members_of(save(model, path).read_bytes())
        config = json.loads(members["config.json"]) | json.loads(members["metadata.json"])
        return json.dumps(config).encode() + b"\0" + members["model.weights.h5"]
    with h5py.File(save(model, path), "r+") as file:
        config = json.loads(file.attrs.pop("model_config"))
        config["keras_version"] = file.attrs["keras_version"]
    return json.dumps(config).encode() + b"\0" + path.read_bytes()


def with_vocabulary():
    keras = keras_of(3)
    lookup = keras.layers.StringLookup()
    lookup.adapt(["a", "b"])
    return keras.Sequential([keras.Input([1], dtype="string"), lookup])


def seeds():
    yield saved_bytes("model.h5", 2)
    yield save(with_vocabulary(), Path("model.keras")).read_bytes()
    nested = {f"top/{name}": content for name, content in members_of().items()}
    yield write_zip(nested, zipfile.ZIP_DEFLATED).read_bytes()
    yield architecture_and_weights(varied(3), Path("model.keras"))
    yield architecture_and_weights(varied(2), Path("model.h5"))


write_seeds(seeds())
