"""The integers of a quantized tensor, and the real numbers that they stand for."""

from __future__ import annotations

import numpy as np

from .plan import Levels
from .runner import Array


def to_reals(array: Array, levels: Levels) -> Array:
    return np.asarray((array.astype(np.float64) - levels.zero_point) * levels.scale, np.float32)


def within_range(numbers: Array, dtype: str) -> Array:
    limits = np.iinfo(dtype)
    return np.asarray(np.clip(np.nan_to_num(np.rint(numbers)), limits.min, limits.max), dtype)


def to_levels(array: Array, levels: Levels) -> Array:
    """Takes real numbers, or the levels as the converted model holds them."""
    if array.dtype.kind == "f":
        return within_range(
            array.astype(np.float64) / levels.scale + levels.zero_point, levels.dtype
        )
    return with_sign(array, levels.dtype)


def clamped(array: Array, levels: Levels | None) -> Array:
    """Real numbers, as far as the levels reach."""
    if levels is None or array.dtype.kind != "f":
        return array
    limits = np.iinfo(levels.dtype)
    return np.asarray(np.clip(array, *to_reals(np.array([limits.min, limits.max]), levels)))


def with_sign(array: Array, dtype: str) -> Array:
    """Inside the converted model, int8 levels may be uint8 and 128 higher."""
    if {array.dtype.name, dtype} != {"int8", "uint8"}:
        return array
    return np.asarray(array.view(np.uint8) ^ np.uint8(0x80)).view(dtype)


def zero_level(levels: Levels, dtype: str) -> int:
    return int(with_sign(np.array([levels.zero_point], levels.dtype), dtype)[0])
