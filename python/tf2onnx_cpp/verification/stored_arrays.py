"""The arrays of an .npz file, read a part at a time, so that the file may exceed the memory."""

from __future__ import annotations

import contextlib
import io
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from .failure import INVALID_INPUT, Failure
from .runner import Array


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise Failure(INVALID_INPUT, f"can't read {path}: {error}") from error


class StoredArray:
    def __init__(self, path: Path, archive: zipfile.ZipFile, member: str) -> None:
        self.path, self.archive, self.member = path, archive, member
        self.key = member.removesuffix(".npy")
        with archive.open(member) as file:
            self.shape, self.is_transposed, self.dtype = header_of(file)
        if self.dtype.hasobject:
            raise ValueError(f"{self.key} holds pickled objects; store strings with .astype(str)")

    @property
    def where(self) -> str:
        return f"{self.key} in {self.path}"

    def whole(self) -> Array:
        with reading(self.path), self.archive.open(self.member) as file:
            return np.asarray(np.lib.format.read_array(file, allow_pickle=False))

    def parts(self, rows: int) -> Iterator[Array]:
        """Along the first axis, whose size `rows` divides."""
        if self.is_transposed:
            yield from np.split(self.whole(), self.shape[0] // rows)
            return
        shape = (rows, *self.shape[1:])
        with reading(self.path), self.archive.open(self.member) as file:
            header_of(file)
            for _ in range(self.shape[0] // rows):
                content = file.read(math.prod(shape) * self.dtype.itemsize)
                yield np.frombuffer(content, self.dtype).reshape(shape)


def header_of(file: IO[bytes]) -> tuple[tuple[int, ...], bool, Any]:
    npy: Any = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
    shape, is_transposed, dtype = read(file)
    return shape, is_transposed, dtype


def open_arrays(path: Path) -> dict[str, StoredArray]:
    with reading(path):
        # A pipe can't be read out of order.
        source = path if path.is_file() else io.BytesIO(path.read_bytes())
        if not zipfile.is_zipfile(source):
            raise ValueError("it is no .npz file; write one with numpy.savez(FILE, NAME=array)")
        archive = zipfile.ZipFile(source)
        arrays = [StoredArray(path, archive, member) for member in archive.namelist()]
    return {array.key: array for array in arrays}
