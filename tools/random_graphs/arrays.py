"""Random arrays, in the ranges where runtimes go wrong."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from random_graphs.program import Array, is_inexact

WORDS = [b"", b"a", b"B", b"cat", b"Dog", b"7", b"two words"]


def random_floats(random: np.random.Generator, shape: Sequence[int], itemsize: int) -> Array:
    normal: Array = random.standard_normal(shape)
    kind = random.random()
    if kind < 0.45:
        return normal
    if kind < 0.57:  # A mean far above the spread.
        return normal + float(random.choice([30, -30, 1000, -1000] if itemsize > 2 else [30, -30]))
    if kind < 0.70:  # The tails of Sigmoid and its kin.
        return normal * float(random.choice([4, 12]))
    if kind < 0.78:  # Small beside an epsilon.
        return normal * float(random.choice([1e-2, 1e-4]))
    if kind < 0.88:
        return np.asarray(np.abs(normal) + 0.1)
    return np.asarray(np.round(normal * 4) / 2)  # Zeros, ties, and the edges of rounding.


def random_integers(
    random: np.random.Generator, shape: Sequence[int], dtype: np.dtype[Any]
) -> Array:
    limits = np.iinfo(dtype)
    kind = random.random()
    if kind < 0.55:
        return random.integers(max(limits.min, -9), 10, shape, dtype)
    if kind < 0.7:  # Past the whole numbers of float32.
        return random.integers(max(limits.min, -(2**26)), min(limits.max, 2**26), shape, dtype)
    if kind < 0.92:
        return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    edges = np.array([limits.min + 1, limits.max, limits.max // 2 + 1, 0, 1], dtype)
    return np.asarray(random.choice(edges, tuple(shape)))


def random_array(random: np.random.Generator, shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    array: Any
    if dtype.kind == "c":
        array = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    elif is_inexact(dtype):
        array = random_floats(random, shape, dtype.itemsize) + 0.0  # No negative zeros.
    elif dtype.kind in "iu":
        array = random_integers(random, shape, dtype)
    elif dtype.kind == "b":
        array = random.random(shape) < 0.5
    else:
        array = np.array(WORDS, object)[random.integers(len(WORDS), size=shape)]
    return np.asarray(array, object if dtype.kind == "O" else None).astype(dtype)
