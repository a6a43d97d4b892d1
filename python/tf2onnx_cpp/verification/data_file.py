"""Samples in an .npz file: see docs/verify.md."""

from __future__ import annotations

import difflib
import re
import zipfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .failure import INVALID_INPUT, WRONG_USAGE, Failure
from .plan import Plan, Value
from .runner import Array, Shape, as_pairs, as_text, sizes
from .samples import Sample
from .stored_arrays import StoredArray, open_arrays

FORMAT_VERSION = 1
KEY = re.compile(r"(?:(?:(\d+)/)?(in|out)/)?(.*)", re.DOTALL)


def write(path: Path, samples: list[Sample]) -> None:
    arrays = {"format_version": np.array(FORMAT_VERSION)}
    for number, sample in enumerate(samples):
        for side, group in (("in", sample.inputs), ("out", sample.expected)):
            for name, array in group.items():
                key = f"{number}/{side}/{name}" if number else f"{side}/{name}"
                arrays[key] = array.astype(str) if array.dtype == object else array
    # Unlike with numpy.savez, no time of day is stored.
    with zipfile.ZipFile(path, "w") as archive:
        for key, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def load(path: Path) -> dict[str, StoredArray]:
    arrays = open_arrays(path)
    stated = arrays.pop("format_version", None)
    version = stated.whole().tolist() if stated else FORMAT_VERSION
    if version != FORMAT_VERSION:
        raise Failure(
            INVALID_INPUT,
            f"{path} has format_version {version}, and only {FORMAT_VERSION} is known; "
            "use a newer tf2onnx-cpp",
        )
    return arrays


def find(name: str, values: list[Value]) -> Value | None:
    """The converted model's own names come first."""
    spellings = (name, f"{name}:0", name.removesuffix(":0"))
    matches = [value for spelling in spellings for value in values if value.name == spelling]
    matches += [value for spelling in spellings for value in values if spelling in value.aliases]
    return matches[0] if matches else None


def with_type(array: Array, value: Value, where: str) -> Array:
    array = as_pairs(as_text(array))
    if (array.dtype == object) == (value.dtype == "string"):
        if array.dtype == object:
            return array
        with np.errstate(all="ignore"):
            cast = array.astype(value.dtype if value.dtype in np.sctypeDict else "float32")
        if cast.dtype.kind == "f" or np.array_equal(cast, array):
            return cast
    raise Failure(INVALID_INPUT, f"{where} has values that are not of the type {value.dtype}")


def has_shape(shape: Shape, value: Value) -> bool:
    if value.shape is None:
        return True
    pairs = zip(value.shape, shape)
    return len(value.shape) == len(shape) and all(isinstance(a, str) or a == b for a, b in pairs)


def wrong_shape(shape: Shape, value: Value, where: str) -> Failure:
    return Failure(
        INVALID_INPUT,
        f"{where} has the shape [{sizes(shape)}], but the model takes [{sizes(value.shape or [])}]",
    )


def unknown_name(where: str, name: str, *groups: list[Value]) -> Failure:
    inputs, outputs = ([value.name for value in group] for group in groups)
    near = difflib.get_close_matches(name if ":" in name else f"{name}:0", inputs + outputs, 1)
    return Failure(
        WRONG_USAGE,
        f"{where} is no input or output{f'; did you mean {near[0]}?' if near else '.'} "
        f"The inputs: {', '.join(inputs)}. The outputs: {', '.join(outputs)}.",
    )


class StoredSample(NamedTuple):
    inputs: list[tuple[Value, StoredArray]]
    expected: list[tuple[Value, StoredArray]]


def sort_arrays(
    path: Path,
    inputs: list[Value],
    outputs: list[Value],
    may_lack: Callable[[Value], bool] = lambda _: False,
    unused: Collection[str] = (),
) -> list[StoredSample]:
    """Finds the sample and the value of each array, and reads none. It skips `unused` names."""
    samples = {0: StoredSample([], [])}
    arrays = load(path)
    if list(arrays) == ["arr_0"] and len(inputs) == 1:
        arrays = {inputs[0].name: arrays["arr_0"]}
    for key, array in arrays.items():
        parts = KEY.fullmatch(key)
        is_whole_name = parts is None or find(key, inputs + outputs)
        number, side, name = parts.groups() if parts and not is_whole_name else (0, None, key)
        given = find(name, inputs) if side != "out" else None
        value = given or (find(name, outputs) if side != "in" else None)
        if value is None and name in unused:
            continue
        if value is None:
            raise unknown_name(array.where, name, inputs, outputs)
        sample = samples.setdefault(int(number or 0), StoredSample([], []))
        group = sample.inputs if given else sample.expected
        if any(other is value for other, _ in group):
            raise Failure(INVALID_INPUT, f"{path} has two arrays for {value.name}")
        group.append((value, array))
    if len(samples) > 1 and not samples[0].inputs and not samples[0].expected:
        del samples[0]
    for sample in samples.values():
        names = {value.name for value, _ in sample.inputs}
        missing = [
            value.name for value in inputs if value.name not in names and not may_lack(value)
        ]
        if missing:
            raise Failure(WRONG_USAGE, f"{path} lacks an array for the input {', '.join(missing)}")
    return [samples[number] for number in sorted(samples)]


def read(path: Path, plan: Plan) -> list[Sample]:
    samples = []
    for stored in sort_arrays(path, plan.inputs, plan.outputs, plan.may_lack):
        sides = ({v.name: with_type(a.whole(), v, a.where) for v, a in side} for side in stored)
        samples.append(Sample(*sides))
        for value, array in stored.inputs:
            shape = samples[-1].inputs[value.name].shape
            if not has_shape(shape, value):
                raise wrong_shape(shape, value, array.where)
    return samples
