"""Damage inside a .keras or .h5 file that leaves the container, and its checksums, right."""

from __future__ import annotations

import copy
import io
import json
import zipfile
from random import Random
from typing import Any

import h5py
import numpy as np

from mutation.byte_edits import edit_bytes
from mutation.json_places import places_by_name
from mutation.odd_values import FLOATS, JSON_VALUES, WIDE_INTEGERS

VERSIONS = ["1.2.2", "2.0.0", "2.2.4-tf", "2.15.0", "3.0.0", "3.15.0", "3.16.0", "99.0", ""]
WORDS = [
    *("same", "causal", "channels_first", "concat", "softmax", "one_hot", "tf_idf", "th"),
    *("float16", "float64", "int32", "bool", "string", "mixed_bfloat16", "int8_from_float32"),
]
CLASSES = [
    *("Add", "Attention", "BatchNormalization", "Bidirectional", "Concatenate", "Conv1D", "Dense"),
    *("Dot", "Embedding", "Flatten", "Functional", "GRU", "InputLayer", "LSTM", "Masking"),
    *("MaxPooling3D", "Multiply", "Sequential", "Softmax", "TFOpLambda", "TimeDistributed"),
]
# These seldom matter to a reader, and would take most of the edits.
IDLE_ENDINGS = ("_initializer", "_regularizer", "_constraint", "compile_config", "build_config")


def likely_values(value: Any, name: str) -> list[Any]:
    """Of the same type, so that they get past the first checks."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [*WIDE_INTEGERS, *[value - 1, value + 1, -value] * 3]
    if isinstance(value, float):
        return FLOATS
    if isinstance(value, list):
        return [value[1:], value[:-1], value[::-1], value * 2, [value], [*value, 1]]
    if isinstance(value, str):
        return CLASSES if name == "class_name" else WORDS
    return [*JSON_VALUES, 0, 1, -1, [1], [None, 2]]


def edit_config(model: Any, random: Random) -> str:
    """A rare member is as likely as a common one."""
    by_name = places_by_name(model, "")
    name = random.choice(sorted(name for name in by_name if not name.endswith(IDLE_ENDINGS)))
    (holder, key), (other, other_key) = random.choices(by_name[name], k=2)
    likely = likely_values(holder[key], name)
    choices = random.choice([JSON_VALUES, likely, likely, likely, [other[other_key]]])
    if random.random() < 0.15:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(random.choice(choices))
    return f"change_{name}"


def edit_config_text(text: bytes | str, random: Random) -> tuple[bytes, str]:
    model = json.loads(text)
    done = [edit_config(model, random) for _ in range(random.choice([1, 1, 2]))]
    return json.dumps(model).encode(), " and ".join(done)


def edit_weight(file: h5py.File, random: Random) -> str:
    names: list[str] = []
    file.visit(names.append)
    datasets = [name for name in names if isinstance(file[name], h5py.Dataset)]
    if not datasets:
        return "nothing"
    name = random.choice(datasets)
    old = np.atleast_1d(file.pop(name)[()])
    others = [old.T, old.ravel(), old[None], old[1:], old[:0], np.float32(1), np.array([b"text"])]
    others += [np.zeros(old.shape, dtype) for dtype in ("bool", "int8", "int64", "f2", "f8")]
    if random.random() < 0.9:
        file[name] = random.choice(others)
    return "change_weight"


def edit_hdf5(content: bytes, random: Random) -> tuple[bytes, str]:
    buffer = io.BytesIO(content)
    with h5py.File(buffer, "r+") as file:
        chance = random.random()
        if chance < 0.15 or "model_config" not in file.attrs:
            done = edit_weight(file, random)
        elif chance < 0.2:
            file.attrs["keras_version"], done = random.choice(VERSIONS), "change_version"
        else:
            file.attrs["model_config"], done = edit_config_text(file.attrs["model_config"], random)
    return buffer.getvalue(), done


def edit_members(members: dict[str, bytes], random: Random) -> str:
    chance = random.random()
    if chance < 0.7:
        members["config.json"], done = edit_config_text(members["config.json"], random)
    elif chance < 0.8:
        members["model.weights.h5"], done = edit_hdf5(members["model.weights.h5"], random)
    elif chance < 0.85:
        members["metadata.json"] = json.dumps({"keras_version": random.choice(VERSIONS)}).encode()
        done = "change_version"
    else:
        name = random.choice(sorted(members))
        members[name], edit = edit_bytes(members[name], random)
        done = f"{edit} of {name}"
    return done


def edit_keras(content: bytes, random: Random) -> tuple[bytes, str]:
    """The damaged content, and what was done."""
    if not content.startswith(b"PK"):
        return edit_hdf5(content, random)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    done = edit_members(members, random)
    buffer = io.BytesIO()
    method = random.choice([zipfile.ZIP_STORED] * 3 + [zipfile.ZIP_DEFLATED])
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method, compresslevel=1)
    return buffer.getvalue(), done
