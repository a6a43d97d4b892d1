"""For --quantize: the ranges of a float model's tensors, and the errors of its quantized versions.

`src/verify/sample_runs.cc` writes the plan and the models, whose inner tensors are further outputs.
Only one run is in memory at a time.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from . import data_file
from .error_meter import ERROR_LIMIT, ErrorMeter
from .failure import INVALID_INPUT, UNSUPPORTED, WRONG_USAGE, Failure
from .litert_runtime import feed, value_of
from .plan import Value
from .range_meter import CLIPPED_SHARES, RangeMeter
from .runner import Array, Arrays, Rejected, describe, gist
from .stacked_samples import StackedSample


class Model:
    """Takes ONNX's layout."""

    def __init__(self, path: Path, channels_last: list[str]) -> None:
        try:
            self.interpreter = Interpreter(model_path=str(path))
        except ValueError as error:
            raise Failure(UNSUPPORTED, f"LiteRT can't load the model: {gist(error)}") from error
        self.channels_last = channels_last
        self.output_names = [each["name"] for each in self.interpreter.get_output_details()]

    def inputs(self) -> Iterator[Value]:
        for detail in self.interpreter.get_input_details():
            shape = [size if size >= 0 else "" for size in detail["shape_signature"].tolist()]
            if detail["name"] in self.channels_last:
                shape.insert(1, shape.pop())
            yield Value(detail["name"], dtype=np.dtype(detail["dtype"]).name, shape=shape)

    def run(self, inputs: Arrays) -> Iterator[Array]:
        """The outputs must be taken before the next run."""
        moved = {name: np.moveaxis(inputs[name], 1, -1) for name in self.channels_last}
        try:
            feed(self.interpreter, inputs | moved).invoke()
        except (RuntimeError, ValueError) as error:
            raise Rejected(f"{describe(inputs)}: {gist(error)}") from error
        return (value_of(self.interpreter, each) for each in self.interpreter.get_output_details())


def rows_are_samples(whole: StackedSample, model: Model, output_count: int) -> bool:
    """A free first axis may be time, too. It is a batch if two rows give the same apart."""
    rows = whole.by_rows()
    if rows.count == whole.count:
        return False
    stacked = {stack.value.name for stack in rows.inputs if stack.count > 1}
    first, second = (run.inputs for run in itertools.islice(rows.runs(), 2))
    both = first | {name: np.concatenate([first[name], second[name]]) for name in stacked}
    try:
        apart = [list(itertools.islice(model.run(each), output_count)) for each in (first, second)]
    except Rejected:
        return False
    try:
        together = list(itertools.islice(model.run(both), output_count))
    except Rejected:
        return True
    for got, *parts in zip(together, *apart):
        meter = ErrorMeter()
        for axis in range(got.ndim):
            if all(2 * part.shape[axis] == got.shape[axis] for part in parts):
                for half, part in zip(np.split(got, 2, axis), parts):
                    meter.add(half, part)
        if got.size and (not meter.count or meter.error() > 1e-3):
            return False
    return True


def runs_of(path: Path, model: Model, plan: dict[str, Any]) -> Iterator[Arrays]:
    inputs = list(model.inputs())
    outputs = [Value(name) for name in model.output_names[: plan["output_count"]]]
    stored = data_file.sort_arrays(path, inputs, outputs, unused=plan["other_names"])
    wholes = [StackedSample.of(each._replace(expected=[]), model.channels_last) for each in stored]
    is_batch = None
    for whole in wholes:
        if is_batch is None and whole.by_rows().count > whole.count:
            is_batch = rows_are_samples(whole, model, plan["output_count"])
        for run in (whole.by_rows() if is_batch else whole).runs():
            for stack in whole.inputs:
                array = run.inputs[stack.value.name]
                if array.dtype.kind == "f" and np.isnan(array).any():
                    raise Failure(
                        INVALID_INPUT, f"{stack.array.where} holds NaN, which has no range"
                    )
            yield run.inputs


def error_record(meter: ErrorMeter) -> dict[str, float] | None:
    return {"error": meter.error(), "absolute_error": meter.largest_error} if meter.count else None


def measure(plan: dict[str, Any], folder: Path, data: Path) -> dict[str, Any]:
    """Without candidates, it finds the ranges."""
    names = [plan["reference"], *plan["candidates"]]
    reference, *candidates = (Model(folder / name, plan["channels_last"]) for name in names)
    ranges = [RangeMeter() for _ in reference.output_names[plan["output_count"] :]]
    errors = [[ErrorMeter() for _ in candidate.output_names] for candidate in candidates]
    count = 0
    try:
        for inputs in runs_of(data, reference, plan):
            count += 1
            results = reference.run(inputs)
            if not candidates:
                for range_, array in zip(
                    ranges, itertools.islice(results, plan["output_count"], None)
                ):
                    range_.add(array)
                continue
            expected = list(itertools.islice(results, max(map(len, errors))))
            for candidate, meters in zip(candidates, errors):
                for meter, got, array in zip(meters, candidate.run(inputs), expected):
                    meter.add(got, array)
    except Rejected as error:
        raise Failure(WRONG_USAGE, f"LiteRT rejects the inputs of --data, {error}") from error
    return {
        "sample_count": count,
        "error_limit": ERROR_LIMIT,
        "clipped_shares": CLIPPED_SHARES,
        "ranges": [meter.result() for meter in ranges],
        "errors": [list(map(error_record, meters)) for meters in errors],
        "warnings": [],
    }
