"""Between the arrays of the converted model and those of its source."""

from __future__ import annotations

from typing import Any

import numpy as np

from .plan import Origin, Value
from .runner import Array, as_pairs, as_text


def to_source(array: Array, origin: Origin) -> Array:
    if origin.permutation:
        array = array.transpose(np.argsort(origin.permutation))
    if origin.dtype.startswith("complex"):
        array = np.ascontiguousarray(array).view(origin.dtype)[..., 0]
    # A runtime may write into what it is fed.
    return array.copy()


def from_source(result: Any, origin: Origin) -> Array:
    array = as_pairs(as_text(np.asarray(result, object if origin.dtype == "string" else None)))
    if array.dtype.names:  # A quantized type.
        array = array[array.dtype.names[0]]
    if origin.dtype == "bfloat16":
        array = array.astype(np.float32)
    return array.transpose(origin.permutation) if len(origin.permutation) == array.ndim else array


def constant_of(fields: dict[str, Any], dtype: Any = None) -> Array:
    """`dtype` is for the types that NumPy does not know by name."""
    elements = [bytes.fromhex(element) for element in fields["elements"]]
    if fields["dtype"] == "string":
        return np.array(elements, object).reshape(fields["shape"])
    return np.frombuffer(b"".join(elements), dtype or fields["dtype"]).reshape(fields["shape"])


def origins(values: list[Value]) -> dict[str, Origin]:
    return {value.name: value.origin for value in values if value.origin}
