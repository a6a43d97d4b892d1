"""Seeded inputs that make sense for a model."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from .failure import WRONG_USAGE, Failure
from .feature_samples import COUNTINGS, with_fitting_counts
from .levels import to_reals, within_range
from .plan import Domain, Levels, Value
from .runner import Array, Arrays, Endless, Rejected, Runner, describe

MOST_ELEMENTS = 1 << 25
WORDS = ["the", "quick", "brown", "Fox", "jumps", "42", "café"]


@dataclass
class Sample:
    inputs: Arrays
    expected: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Sizes:
    """Sizes for free dimensions. They go by position, so that related inputs fit each other."""

    batch: int
    # For the second axis, the third and so on; the last stands for all further ones.
    of_images: tuple[int, ...]
    of_others: tuple[int, ...]

    def at(self, axis: int, rank: int) -> int:
        later = self.of_images if rank >= 4 else self.of_others
        return later[min(axis, len(later)) - 1] if axis else self.batch


def uniform(batch: int, size: int) -> Sizes:
    return Sizes(batch, (size,), (size,))


# For each sample, what is tried until the source accepts it. Unequal sizes show swapped axes.
SIZES = (
    [
        *[Sizes(2, (64, 96, 32), (7, 9)), uniform(2, 32), uniform(2, 2), uniform(2, 224)],
        *[uniform(2, 16000), uniform(1, 32), uniform(1, 224), uniform(16000, 2), uniform(1, 1)],
    ],
    [
        *[Sizes(3, (96, 64, 48), (12, 5)), uniform(3, 64), uniform(3, 3), uniform(3, 256)],
        *[uniform(3, 24000), uniform(4, 4), uniform(1, 64), uniform(1, 256), uniform(24000, 3)],
    ],
)
# Likewise for integers of which the graph tells nothing, and for unknown ranks.
INTEGER_RANGES = ((0, 6), (1, 4), (0, 2), (1, 2), (0, 1))
RANKS = (2, 0, 1, 4, 3)


def shapes_for(inputs: list[Value], sizes: Sizes, rank: int) -> list[tuple[int, ...]]:
    named: dict[str, int] = {}
    shapes = []
    for value in inputs:
        declared = value.shape
        if declared is None:
            is_setting = value.dtype == "bool" or value.domain.without_dropout is not None
            declared = [] if is_setting else [""] * rank
        shape = []
        for axis, size in enumerate(declared):
            if isinstance(size, str):
                free = sizes.at(axis, len(declared))
                size = named.setdefault(size, free) if size else free
            shape.append(size)
        shapes.append(tuple(shape))
    return shapes


def strings(domain: Domain, count: int, generator: Generator) -> list[str]:
    if domain.is_numeral:
        return [str(number) for number in generator.integers(0, 100, count)]
    known = domain.vocabulary or WORDS
    words = known + WORDS[: len(known) // 8]

    def text() -> str:
        length = generator.integers(2, 7) if domain.is_split else 1
        return " ".join(words[index] for index in generator.integers(0, len(words), length))

    return [text() for _ in range(count)]


def quantized(levels: Levels, shape: tuple[int, ...], number: int, generator: Generator) -> Array:
    """Even over the whole range, and then mostly just above 0, as roots need."""
    limits = np.iinfo(levels.dtype)
    if number == 0:
        return np.asarray(generator.integers(limits.min, limits.max + 1, shape), levels.dtype)
    spread = (limits.max - limits.min) / 8
    steps = generator.normal(0, spread, shape)
    has_room_above = levels.zero_point + spread < limits.max
    return within_range(levels.zero_point + (abs(steps) if has_room_above else steps), levels.dtype)


def padded(drawn: Array, domain: Domain, number: int, generator: Generator) -> Array:
    """Masks steps here and there in the first sample, and at the end in the second."""
    steps = drawn.shape[:-1] if domain.pads_rows else drawn.shape
    if domain.padding is None or len(steps) < 2:
        return drawn
    # Versions of Keras disagree on a sequence without any step, so the middle or the first stays.
    index = np.arange(steps[1]).reshape(-1, *[1] * (len(steps) - 2))
    if number == 0:
        masked = (generator.random(steps) < 0.3) & (index != steps[1] // 2)
    else:
        masked = index >= generator.integers(1, max(steps[1], 2), (steps[0], 1, *steps[2:]))
    return np.where(masked[..., None] if domain.pads_rows else masked, domain.padding, drawn)


def draw(value: Value, shape: tuple[int, ...], number: int, integers: tuple[int, int]) -> Array:
    """The first sample has both signs. The second suits logarithms, and turns training off."""
    generator = np.random.default_rng([number, zlib.crc32(value.name.encode())])
    domain = value.domain
    if value.dtype == "string":
        return np.array(strings(domain, math.prod(shape), generator), object).reshape(shape)
    drawn: Array | float
    if domain.without_dropout is not None:
        drawn = np.full(shape, domain.without_dropout)
    elif value.levels and not domain.limit:
        drawn = quantized(value.levels, shape, number, generator)
        drawn = drawn if "int" in value.dtype else to_reals(drawn, value.levels)
    elif domain.vocabulary:
        drawn = generator.choice(domain.vocabulary, shape)
    elif domain.limit:
        is_narrow = "int" in value.dtype and np.iinfo(value.dtype).max < domain.limit
        limit = np.iinfo(value.dtype).max if is_narrow else domain.limit
        drawn = generator.integers(0, limit if integers == INTEGER_RANGES[0] else 1, shape)
    elif value.dtype == "bool":
        drawn = generator.random(shape) < 0.5 if shape else number == 0
    elif value.dtype == "uint8" and integers == INTEGER_RANGES[0]:
        drawn = generator.integers(0, 256, shape)
    elif "int" in value.dtype:
        drawn = generator.integers(integers[0], integers[1], shape)
    elif not shape:
        drawn = generator.uniform(0.5, 0.9) if number == 0 else 1.0
    else:
        drawn = generator.standard_normal(shape) if number == 0 else generator.random(shape)
    return padded(np.asarray(drawn), domain, number, generator).astype(value.dtype)


def candidates(inputs: list[Value], number: int, all_sizes: list[Sizes]) -> Iterator[Arrays]:
    has_integers = any(("int" in v.dtype and not v.levels) or v.domain.limit for v in inputs)
    has_counts = any(value.feature and value.feature.part != "values" for value in inputs)
    tried: set[tuple[object, ...]] = set()
    for rank in RANKS:
        for sizes in all_sizes:
            shapes = shapes_for(inputs, sizes, rank)
            if tuple(shapes) in tried or (tried and sum(map(math.prod, shapes)) > MOST_ELEMENTS):
                continue
            tried.add(tuple(shapes))
            for integers in INTEGER_RANGES if has_integers else INTEGER_RANGES[:1]:
                drawing = functools.partial(draw, number=number, integers=integers)
                arrays = {value.name: drawing(value, shape) for value, shape in zip(inputs, shapes)}
                for counting in COUNTINGS if has_counts else COUNTINGS[:1]:
                    yield with_fitting_counts(inputs, arrays, counting, number, drawing)


def empty_results(sample: Sample) -> int:
    return sum(result.size == 0 for result in sample.expected.values())


def first_accepted(tries: Iterator[Arrays], reference: Runner) -> Sample:
    """Empty results, as of audio too short for a single frame, are the last resort."""
    rejection = None
    best = None
    for inputs in tries:
        try:
            sample = Sample(inputs, reference.outputs(inputs))
        except Rejected as error:
            rejection = rejection or Rejected(f"{describe(inputs)}: {error}")
            if isinstance(error, Endless):
                break
            continue
        if best is None or empty_results(sample) < empty_results(best):
            best = sample
        if not empty_results(best):
            break
    if best is None:
        raise rejection or Rejected()
    return best


def with_defaults(inputs: list[Value], sample: Sample, reference: Runner) -> list[Sample]:
    """Leaves out the features that have a default, so that those are compared too."""
    optional = {value.name for value in inputs if value.feature and value.has_default}
    others = {name: array for name, array in sample.inputs.items() if name not in optional}
    try:
        return [Sample(others, reference.outputs(others))] if optional else []
    except Rejected:  # Without any feature there is one Example, which other inputs may not fit.
        return []


def make(inputs: list[Value], reference: Runner, warnings: list[str]) -> list[Sample]:
    for value in inputs:
        if value.dtype not in np.sctypeDict and value.dtype != "string":
            raise Failure(WRONG_USAGE, f"NumPy can't hold {value.name}, which is {value.dtype}")
    samples, rejections = [], []
    for number in range(2):
        tries = candidates(inputs, number, SIZES[number] + SIZES[1 - number])
        try:
            samples.append(first_accepted(tries, reference))
        except Rejected as error:
            rejections.append(error)
    if not samples:
        raise Failure(
            WRONG_USAGE,
            f"{reference.title} rejects the inputs that were made up, such as {rejections[0]}",
            "Give real ones with --data, their shapes with --inputs, or a value with --constant.",
        )
    if rejections:
        warnings.append(f"{reference.title} accepts only one of the samples that were made up")
        return samples
    for value in inputs:
        pairs = zip(value.shape or [], *(s.inputs[value.name].shape for s in samples))
        if any(isinstance(declared, str) and a == b for declared, a, b in pairs):
            warnings.append(
                f"a free dimension of {value.name} was tried with one size only, as "
                f"{reference.title} rejects the others; --data can give more"
            )
    return samples + with_defaults(inputs, samples[0], reference)
