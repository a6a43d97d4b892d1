"""Makes the inputs of one variable-length feature fit each other."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from .plan import Value
from .runner import Array, Arrays

# Tried in this order. Weights need the lengths of their ids, and some models one value in each row.
COUNTINGS = ("for each feature", "alike", "ones")


def counts_for(rows: int, counted: Value, counting: str, number: int) -> Array:
    """Some are 0. The first makes the sums of the two samples differ."""
    seed = zlib.crc32(counted.name.encode()) if counting == COUNTINGS[0] else 0
    generator = np.random.default_rng([number, seed])
    total = counted.shape[0] if counted.shape else None
    if isinstance(total, int) and rows:
        return generator.multinomial(total, np.full(rows, 1 / rows))
    if counting == "ones":
        return np.ones(rows, np.int64)
    counts = generator.integers(0, 3, rows)
    counts[:1] = 3 + 4 * number
    return counts


def padded_steps(values: Array, number: int) -> tuple[Array, Array]:
    """As TensorFlow pads a feature list: with blanks, and only up to the longest."""
    rows, longest = values.shape[:2]
    steps = np.random.default_rng(number).integers(0, longest + 1, rows)
    steps[:1] = longest
    values = values.copy()
    values[np.arange(longest) >= steps[:, None]] = "" if values.dtype == object else 0
    return values, steps


def with_fitting_counts(
    inputs: list[Value],
    drawn: Arrays,
    counting: str,
    number: int,
    draw: Callable[[Value, tuple[int, ...]], Array],
) -> Arrays:
    features: dict[object, dict[str, Value]] = defaultdict(dict)
    for value in inputs:
        if value.feature:
            features[value.feature.identity][value.feature.part] = value
    arrays = dict(drawn)
    for parts in features.values():
        chain = [parts[part] for part in ("steps", "lengths", "values") if part in parts]
        for counts, counted in zip(chain, chain[1:]):
            if counted.feature and not counted.feature.is_ragged:
                arrays[counted.name], arrays[counts.name] = padded_steps(
                    drawn[counted.name], number
                )
                continue
            arrays[counts.name] = counts_for(len(arrays[counts.name]), counted, counting, number)
            arrays[counted.name] = draw(counted, (int(arrays[counts.name].sum()),))
        if "values" not in parts:  # Only the number of rows is needed.
            arrays |= {value.name: np.zeros_like(arrays[value.name]) for value in chain}
    return arrays
