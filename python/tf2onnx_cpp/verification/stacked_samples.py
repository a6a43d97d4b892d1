"""Cuts the arrays of a data file into the runs of an exported model: see docs/quantizing.md."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .data_file import StoredSample, has_shape, sort_arrays, with_type, wrong_shape
from .failure import INVALID_INPUT, Failure
from .plan import Plan, Value
from .runner import Array
from .samples import Sample
from .stored_arrays import StoredArray


@dataclass(frozen=True)
class Stack:
    """How one array holds a value for several runs."""

    array: StoredArray
    value: Value
    count: int = 1
    # Whether the runs lie along a first axis that the value lacks.
    has_own_axis: bool = False
    is_channels_last: bool = False

    def parts(self) -> Iterator[Array]:
        """One value serves any number of runs."""
        if self.count == 1:
            return itertools.repeat(self.fitted(self.array.whole()))
        return map(self.fitted, self.array.parts(self.array.shape[0] // self.count))

    def fitted(self, part: Array) -> Array:
        part = part[0, ...] if self.has_own_axis else part
        part = np.moveaxis(part, -1, 1) if self.is_channels_last else part
        return with_type(part, self.value, self.array.where)


def stack_of(array: StoredArray, value: Value, may_be_channels_last: bool) -> Stack:
    """Where both layouts fit, it is ONNX's."""
    if value.shape is None:
        return Stack(array, value)
    has_own_axis = len(array.shape) == len(value.shape) + 1
    count, shape = 1, list(array.shape)
    if has_own_axis:
        count = shape.pop(0)
    elif shape and value.shape and isinstance(batch := value.shape[0], int) and batch > 0:
        count, rest = divmod(shape[0], batch)
        shape[0] = batch + rest
    if count and has_shape(shape, value):
        return Stack(array, value, count, has_own_axis)
    if count and may_be_channels_last and has_shape(shape[:1] + shape[-1:] + shape[1:-1], value):
        return Stack(array, value, count, has_own_axis, is_channels_last=True)
    raise wrong_shape(array.shape, value, array.where)


def expected_stack(array: StoredArray, value: Value, inputs: Stack) -> Stack:
    """An output is stacked as the inputs are."""
    if inputs.count > 1 and (not array.shape or array.shape[0] % inputs.count):
        raise Failure(INVALID_INPUT, f"{array.where} is not for {inputs.count} samples")
    has_more_axes = value.shape is None or len(array.shape) > len(value.shape)
    has_own_axis = has_more_axes and (inputs.has_own_axis or value.shape == [])
    return Stack(array, value, inputs.count, has_own_axis and array.shape[:1] == (inputs.count,))


@dataclass(frozen=True)
class StackedSample:
    inputs: list[Stack]
    expected: list[Stack]

    @staticmethod
    def of(stored: StoredSample, channels_last: Collection[str]) -> StackedSample:
        inputs = [stack_of(a, value, value.name in channels_last) for value, a in stored.inputs]
        if not inputs:
            return StackedSample([], [Stack(array, value) for value, array in stored.expected])
        longest = max(inputs, key=lambda stack: stack.count)
        for stack in inputs:
            if stack.count not in (1, longest.count):
                raise Failure(
                    INVALID_INPUT,
                    f"{stack.array.where} holds {stack.count} samples, but {longest.array.key} "
                    f"holds {longest.count}",
                )
        return StackedSample(inputs, [expected_stack(a, v, longest) for v, a in stored.expected])

    @property
    def count(self) -> int:
        return max((stack.count for stack in self.inputs), default=1)

    def by_rows(self) -> StackedSample:
        """With a run for each row of the inputs whose first size is free, if they agree on it."""
        free = [
            stack
            for stack in self.inputs
            if stack.value.shape and isinstance(stack.value.shape[0], str)
            if not stack.has_own_axis
        ]
        rows = {stack.array.shape[0] for stack in free}
        if self.count > 1 or len(rows) != 1 or 0 in rows:
            return self
        count = rows.pop()
        return StackedSample([replace(s, count=count) if s in free else s for s in self.inputs], [])

    def runs(self) -> Iterator[Sample]:
        sides = [{s.value.name: s.parts() for s in side} for side in (self.inputs, self.expected)]
        for _ in range(self.count):
            yield Sample(*({name: next(parts) for name, parts in side.items()} for side in sides))


def read_runs(path: Path, plan: Plan, channels_last: Collection[str]) -> list[Sample]:
    stored = sort_arrays(path, plan.inputs, plan.outputs)
    return [run for each in stored for run in StackedSample.of(each, channels_last).runs()]
