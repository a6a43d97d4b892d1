"""Serializes the inputs of --features-as-inputs, as TensorFlow gets the model that parses them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import tensorflow as tf

from .plan import Feature
from .runner import Array, Arrays

# The arrays of one feature, by part.
Parts = dict[str, Array]


def fill(target: Any, values: Array, dtype: str) -> None:
    items = np.asarray(values, object).ravel().tolist()
    if dtype == "string":
        target.bytes_list.value.extend(item.encode() for item in items)
    else:
        (target.int64_list if dtype == "int64" else target.float_list).value.extend(items)


def cut_up(items: Any, counts: Array, key: str) -> list[Any]:
    if counts.sum() != len(items) or (counts < 0).any():
        raise ValueError(f"the counts for the feature {key} don't add up to {len(items)}")
    ends = np.cumsum(counts).tolist()
    return [items[begin:end] for begin, end in zip([0, *ends], ends)]


def rows_of(feature: Feature, key: str, parts: Parts) -> list[Any]:
    """For each Example its values, or those of each of its steps."""
    items: Any = parts["values"]
    if feature.is_ragged:
        for counts in ("lengths", "steps"):
            items = cut_up(items, parts[counts], key) if counts in parts else items
    elif "steps" in parts:
        items = [row[:steps] for row, steps in zip(items, parts["steps"])]
    return list(items) if feature.examples_shape else [items]


def blank_row(feature: Feature) -> Array:
    """A feature list gets no steps."""
    sizes = feature.shape[1:] if feature.has_batch_axis else feature.shape
    shape = [max(size, 0) for size in sizes]
    return np.full(shape, "", object) if feature.dtype == "string" else np.zeros(shape, np.int64)


class Examples:
    """One tensor of them. A SequenceExample without feature lists has the bytes of an Example."""

    def __init__(self, fed: dict[str, Feature], unfed: list[Feature]) -> None:
        self.fed = fed
        self.unfed = unfed
        self.shape = next(iter(fed.values())).examples_shape

    def count(self, arrays: Arrays) -> int:
        if -1 not in self.shape:
            return math.prod(self.shape)
        given = [name for name, part in self.fed.items() if part.has_batch_axis and name in arrays]
        return int(np.broadcast_shapes((1,), *(arrays[name].shape[:1] for name in given))[0])

    def serialized(self, arrays: Arrays) -> Array:
        count = self.count(arrays)
        examples = [tf.train.SequenceExample() for _ in range(count)]
        columns = [(feature, [blank_row(feature)]) for feature in self.unfed]
        parts: dict[object, Parts] = {}
        for name, feature in self.fed.items():
            if name in arrays:
                parts.setdefault(feature.identity, {})[feature.part] = arrays[name]
        for name, feature in self.fed.items():
            if name in arrays and feature.part == "values":
                columns.append((feature, rows_of(feature, name, parts[feature.identity])))
        for feature, rows in columns:
            key = bytes.fromhex(feature.key).decode(errors="replace")
            for example, row in zip(examples, rows * count if len(rows) == 1 else rows):
                if not feature.has_steps:
                    fill(example.context.feature[key], row, feature.dtype)
                    continue
                steps = example.feature_lists.feature_list[key].feature
                for step in row:
                    fill(steps.add(), step, feature.dtype)
        return np.array([each.SerializeToString() for each in examples], object).reshape(self.shape)


def examples_by_tensor(fed: dict[str, Feature], unfed: list[Feature]) -> dict[str, Examples]:
    return {
        tensor: Examples(
            {name: feature for name, feature in fed.items() if feature.examples == tensor},
            [feature for feature in unfed if feature.examples == tensor],
        )
        for tensor in dict.fromkeys(feature.examples for feature in fed.values())
    }
