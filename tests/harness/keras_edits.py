"""Changes a saved model into what another Keras would have written, or into a damaged one."""

import contextlib
import dataclasses
import io
import json
import zipfile

import h5py


@dataclasses.dataclass
class KerasContent:
    model: dict
    # The config of each layer of the outermost model.
    layers: list
    weights: h5py.File
    # The bytes of each file in the zip.
    members: dict

    def replace_weight(self, path, change):
        value = change(self.weights[path][()])
        del self.weights[path]
        self.weights[path] = value


@contextlib.contextmanager
def editing(path, version=None):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    model = json.loads(members["config.json"])
    buffer = io.BytesIO(members["model.weights.h5"])
    with h5py.File(buffer, "r+") as weights:
        layers = [each["config"] for each in model["config"]["layers"]]
        yield KerasContent(model, layers, weights, members)
    members |= {"config.json": json.dumps(model), "model.weights.h5": buffer.getvalue()}
    if version:
        members["metadata.json"] = json.dumps({"keras_version": version})
    with zipfile.ZipFile(path, "w") as new:
        for name, content in members.items():
            new.writestr(name, content)


def as_version(path, version):
    with editing(path, version):
        return path


def edit_config(path, change):
    """Has `change` alter the JSON of a .keras or .h5 file in place."""
    if zipfile.is_zipfile(path):
        with editing(path) as content:
            change(content.model)
        return
    with h5py.File(path, "r+") as file:
        model = json.loads(file.attrs["model_config"])
        change(model)
        file.attrs["model_config"] = json.dumps(model)
