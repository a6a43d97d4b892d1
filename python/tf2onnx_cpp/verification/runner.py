"""What all runtimes have in common."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Shape = Sequence[int]


class Rejected(Exception):
    """A runtime fails on these inputs."""


class Endless(Rejected):
    """A loop may never end on values that were made up."""


class Runner(Protocol):
    # Such as "TensorFlow 2.19.1".
    title: str
    # What the user should know about how it runs the model.
    warnings: list[str]

    def outputs(self, inputs: Arrays) -> Arrays: ...

    def layers(self, inputs: Arrays) -> Arrays:
        """Leaves out those that the runtime can't give."""


class SourceRunner(Runner, Protocol):
    def stop_rewriting(self) -> None:
        """Turns the runtime's own optimizations off: Grappler, or LiteRT's delegate."""


def as_pairs(array: Array) -> Array:
    """A complex number is two floats along a last axis."""
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array


def as_text(array: Array) -> Array:
    """Strings are `str` objects."""
    if array.dtype.kind not in "OSU":
        return array
    items = array.ravel().tolist()
    texts = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in items]
    return np.array(texts, object).reshape(array.shape)


def gist(error: BaseException) -> str:
    """A runtime's message without the call stacks in it."""
    lines = str(getattr(error, "message", error)).split("Original stack trace")[0].splitlines()
    told = [line.strip() for line in lines if line.strip() and not line.startswith("  File ")]
    return " ".join(told[-3:])[:500] or type(error).__name__


def describe(arrays: Arrays) -> str:
    return ", ".join(f"{name}[{sizes(array.shape)}]" for name, array in arrays.items())


def sizes(shape: Sequence[int | str]) -> str:
    return ",".join(str(size) if size != "" else "-1" for size in shape)


@contextlib.contextmanager
def working_folder(folder: Path) -> Iterator[None]:
    """Runtimes take some characters of a path for patterns, and fail on others."""
    before = os.open(".", os.O_RDONLY)
    os.chdir(folder)
    try:
        yield
    finally:
        os.fchdir(before)
        os.close(before)
