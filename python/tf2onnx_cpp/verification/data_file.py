"""Samples in an .npz file: see docs/verify.md."""

from __future__ import annotations

import difflib
import io
import re
import zipfile
from pathlib import Path

import numpy as np

from .failure import INVALID_INPUT, WRONG_USAGE, Failure
from .plan import Plan, Value
from .runner import Array, Arrays, as_pairs, as_text, sizes
from .samples import Sample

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


def load(path: Path) -> Arrays:
    try:
        content = io.BytesIO(path.read_bytes())
        if not zipfile.is_zipfile(content):
            raise ValueError("it is no .npz file; write one with numpy.savez(FILE, NAME=array)")
        content.seek(0)
        with np.load(content, allow_pickle=False) as archive:
            arrays = {key: np.asarray(archive[key]) for key in archive.files}
    except Exception as error:
        advice = "; store strings with .astype(str)" if "pickle" in str(error) else ""
        raise Failure(INVALID_INPUT, f"can't read {path}: {error}{advice}") from error
    version = arrays.pop("format_version", np.array(FORMAT_VERSION)).tolist()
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


def check_shape(array: Array, value: Value, where: str) -> None:
    if value.shape is None:
        return
    pairs = zip(value.shape, array.shape)
    if len(value.shape) != array.ndim or any(isinstance(a, int) and a != b for a, b in pairs):
        raise Failure(
            INVALID_INPUT,
            f"{where} has the shape [{sizes(array.shape)}], but the model takes "
            f"[{sizes(value.shape)}]",
        )


def unknown_name(where: str, name: str, plan: Plan) -> Failure:
    inputs, outputs = ([value.name for value in group] for group in (plan.inputs, plan.outputs))
    near = difflib.get_close_matches(name if ":" in name else f"{name}:0", inputs + outputs, 1)
    return Failure(
        WRONG_USAGE,
        f"{where} is no input or output{f'; did you mean {near[0]}?' if near else '.'} "
        f"The inputs: {', '.join(inputs)}. The outputs: {', '.join(outputs)}.",
    )


def read(path: Path, plan: Plan) -> list[Sample]:
    samples = {0: Sample({})}
    arrays = load(path)
    if list(arrays) == ["arr_0"] and len(plan.inputs) == 1:
        arrays = {plan.inputs[0].name: arrays["arr_0"]}
    for key, array in arrays.items():
        parts = KEY.fullmatch(key)
        is_whole_name = parts is None or find(key, plan.inputs + plan.outputs)
        number, side, name = parts.groups() if parts and not is_whole_name else (0, None, key)
        where = f"{key} in {path}"
        given = find(name, plan.inputs) if side != "out" else None
        value = given or (find(name, plan.outputs) if side != "in" else None)
        if value is None:
            raise unknown_name(where, name, plan)
        sample = samples.setdefault(int(number or 0), Sample({}))
        group = sample.inputs if given else sample.expected
        if value.name in group:
            raise Failure(INVALID_INPUT, f"{path} has two arrays for {value.name}")
        group[value.name] = with_type(array, value, where)
        if given:
            check_shape(group[value.name], value, where)
    if len(samples) > 1 and not samples[0].inputs and not samples[0].expected:
        del samples[0]
    for sample in samples.values():
        needed = [value.name for value in plan.inputs if not plan.may_lack(value)]
        missing = [name for name in needed if name not in sample.inputs]
        if missing:
            raise Failure(WRONG_USAGE, f"{path} lacks an array for the input {', '.join(missing)}")
    return [samples[number] for number in sorted(samples)]
