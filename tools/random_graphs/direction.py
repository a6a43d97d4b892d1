"""What `convert` and `export` each supply to be tried on random graphs."""

from __future__ import annotations

import abc
import enum
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from random_graphs.program import Array, Program, Step
from random_graphs.verdicts import Ended, Verdict, gist

REFUSALS = (3, 4)
PATIENCE_SECONDS = 120

# Runs the written model in one runtime, and gives its outputs. It raises `Ended` if it can't.
Run = Callable[[], Sequence[Array]]


class Rounding(enum.Enum):
    """The error that a step may have, as the source's own kernel has it too."""

    # It moves, compares, selects or casts, so there is one right result.
    NONE = enum.auto()
    # That of a small relative change in each element of its operands and results.
    RELATIVE = enum.auto()
    # Also a small absolute one: Elu subtracts 1 from an exponential.
    OF_ONE = enum.auto()
    # Also a small share of its largest result: a Fourier transform mixes all elements.
    OF_LARGEST = enum.auto()


class Rejected(Exception):
    """The source's own framework does not take this step or graph."""


class Direction(abc.ABC):
    def __init__(self, binary: Path) -> None:
        self.binary = binary

    @abc.abstractmethod
    def draw(self, random: np.random.Generator) -> Program: ...

    @abc.abstractmethod
    def evaluate(self, step: Step, operands: Mapping[str, Array]) -> list[Array]:
        """One step in the source's kernels, where nothing is rewritten. May raise `Rejected`."""

    @abc.abstractmethod
    def rounding(self, step: Step) -> Rounding: ...

    @abc.abstractmethod
    def write_source(self, program: Program, folder: Path) -> list[Array] | None:
        """Saves the graph, and gives its outputs with default settings, or None if that run fails.

        It raises `Rejected` for a graph that can't be built.
        """

    @abc.abstractmethod
    def translate(self, program: Program, folder: Path) -> Mapping[str, Run]:
        """Runs the binary on the saved graph. Gives a run for each runtime, or raises `Ended`."""

    @abc.abstractmethod
    def plainer_settings(self, settings: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
        """Settings that are one step nearer to the defaults."""

    @abc.abstractmethod
    def test_code(self, program: Program, name: str) -> str: ...

    @abc.abstractmethod
    def close(self) -> None:
        """Ends the processes of the runtimes."""

    def with_plain_kernels(self) -> Direction:
        """One whose `evaluate` uses no library that the source puts in place of its kernels."""
        return self

    def can_be_port(self, array: Array) -> bool:
        """Whether the runtimes can take and give such an array."""
        return array.dtype.name != "bfloat16"

    def run_binary(self, folder: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [str(self.binary), *map(str, arguments)]
        try:
            return subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise Ended(Verdict.CONVERTER_FAILS, "it does not end") from error


def require_success(
    result: subprocess.CompletedProcess[str], reason_of: Callable[[str], str] = gist
) -> None:
    if result.returncode in REFUSALS:
        raise Ended(Verdict.REFUSED, reason_of(result.stderr), result.stderr)
    if result.returncode != 0:
        reason = f"status {result.returncode}: {gist(result.stderr)}"
        raise Ended(Verdict.CONVERTER_FAILS, reason, result.stderr)
