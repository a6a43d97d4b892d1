"""The tensors of a TFLite operator case, and how each is quantized."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from harness.tflite_models import packed, quantization


@dataclass(frozen=True)
class Operand:
    array: Any
    # "input", "constant", "weights", "bias" or "variable"; of an output, only the type counts.
    role: str = "input"
    scale: Any = None
    zero: Any = 0
    # The axis along which weights have a scale for each channel.
    axis: Any = None
    # Below 8 for packed levels.
    bits: int = 8
    block_size: int = 0

    @property
    def is_real(self):
        return self.array.dtype == np.float32

    def per_level(self, parameter):
        if self.block_size:
            return np.repeat(parameter, self.block_size, -1)
        others = [i for i in range(self.array.ndim) if i != self.axis]
        return np.expand_dims(parameter, others) if np.ndim(parameter) else parameter

    def reals(self, levels):
        if self.scale is None:
            return levels
        return np.float32((np.float64(levels) - self.zero) * self.per_level(self.scale))

    def with_levels(self, dtype, scale, zero=0):
        stored = replace(self, scale=np.float32(scale), zero=zero)
        levels = np.round(self.array / stored.per_level(stored.scale)) + zero
        limits = np.iinfo(dtype)
        return replace(stored, array=np.asarray(np.clip(levels, limits.min, limits.max), dtype))

    def within(self, dtype, low, high):
        """Quantized so that the levels cover [low, high). int16 has no zero point."""
        if dtype == np.int16:
            return self.with_levels(dtype, max(-low, high) / 2**15)
        scale = (high - low) / 256
        return self.with_levels(dtype, scale, round(np.iinfo(dtype).min - low / scale))

    def symmetric(self):
        """As int8 weights, which have no zero point."""
        sizes = np.abs(self.array)
        highest = 2 ** (self.bits - 1) - 1
        if self.block_size:
            blocks = sizes.reshape(len(sizes), -1, self.block_size)
            return self.with_levels(np.int8, np.float16(blocks.max(-1) / highest))
        others = tuple(i for i in range(sizes.ndim) if i != self.axis)
        return self.with_levels(np.int8, sizes.max(others) / highest)

    def parameters(self, graph):
        if self.block_size:
            blocks = schema.BlockwiseQuantizationT(
                graph.constant(np.float16(self.scale)), -1, self.block_size
            )
            return schema.QuantizationParametersT(
                detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=blocks
            )
        return None if self.scale is None else quantization(self.scale, self.zero, self.axis or 0)

    def add_to(self, graph, shape):
        """`shape` is what an input or an output declares."""
        fields = {"quantization": self.parameters(graph)}
        if self.role in ("input", "output"):
            return getattr(graph, self.role)(shape, self.array.dtype, **fields)
        if self.role == "variable":
            return graph.tensor(self.array.shape, self.array.dtype, isVariable=True, **fields)
        if self.bits < 8 and self.scale is not None:
            buffer = graph.model.buffer(packed(self.array, self.bits))
            return graph.tensor(self.array.shape, f"INT{self.bits}", buffer=buffer, **fields)
        return graph.constant(self.array, **fields)


def range_of(arrays):
    """Lopsided and wider than needed, so that it does not stand in for an activation."""
    values = np.concatenate([[0], *map(np.ravel, arrays)])
    span = float(np.ptp(values)) or 1
    return float(values.min()) - 0.11 * span, float(values.max()) + 0.03 * span


def const(values):
    """Python's numbers become int32 or float32."""
    array = np.asarray(values)
    if not isinstance(values, (np.ndarray, np.generic)):
        array = array.astype({"i": np.int32, "f": np.float32}.get(array.dtype.kind, array.dtype))
    return Operand(array, "constant")


def weights(array, axis=None, **packing):
    return Operand(array, "weights", axis=axis, **packing)


def bias(array):
    return Operand(array, "bias", axis=0)


def variable(*shape):
    return Operand(np.zeros(shape, np.float32), "variable")


def levels(array, dtype, scale, zero=0, role="input"):
    return Operand(np.asarray(array), role).with_levels(dtype, scale, zero)


def result(dtype, scale=None, zero=0):
    return Operand(np.zeros((), dtype), "output", scale, zero)


def as_operand(value):
    """An array is fed, Python's numbers are constant, and None is left out."""
    if value is None or isinstance(value, Operand):
        return value
    is_fed = isinstance(value, (np.ndarray, np.generic))
    return Operand(np.asarray(value)) if is_fed else const(value)
