"""The files of a TensorFlow.js model: its JSON, and the weights in its shards."""

from __future__ import annotations

import gzip
import io
import json
import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .runner import Array, Arrays


def unpacked(path: Path) -> bytes:
    """Some downloads are gzipped under the same names."""
    content = path.read_bytes()
    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error):
        return content


def read_json(path: Path) -> Any:
    return json.loads(unpacked(path))


def take(stream: io.BytesIO, dtype: str, count: int) -> Array:
    if dtype == "string":
        return np.array([stream.read(take(stream, "uint32", 1)[0]) for _ in range(count)], object)
    return np.frombuffer(stream.read(count * np.dtype(dtype).itemsize), dtype)


def take_weight(stream: io.BytesIO, entry: dict[str, Any]) -> Array:
    stored = entry.get("quantization", entry)
    weight = take(stream, stored["dtype"], math.prod(entry["shape"]))
    if stored is not entry and stored["dtype"] != "float16":
        weight = weight.astype(np.float64) * stored["scale"] + stored["min"]
        if entry["dtype"] == "int32":
            weight = np.floor(weight + 0.5)  # As JavaScript rounds.
    return weight.reshape(entry["shape"])


def read_weights(manifest: list[dict[str, Any]], folder: Path) -> Arrays:
    """The converter has checked that the shards lie in the folder."""
    weights: Arrays = {}
    for group in manifest:
        stream = io.BytesIO(b"".join(unpacked(folder / name) for name in group["paths"]))
        weights |= {entry["name"]: take_weight(stream, entry) for entry in group["weights"]}
    return weights
