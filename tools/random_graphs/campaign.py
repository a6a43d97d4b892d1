"""The numbered graphs of one seed, and the summary of their trials."""

from __future__ import annotations

import collections
import functools
import importlib
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from random_graphs.direction import Direction
from random_graphs.program import Program
from random_graphs.shrinking import Shrinker
from random_graphs.trial import try_program
from random_graphs.verdicts import Outcome, Verdict

# By name, so that only the processes that run graphs load a framework.
DIRECTIONS = {
    "convert": ("random_graphs.conversions.direction", "Conversion"),
    "export": ("random_graphs.exports.direction", "Export"),
}


@functools.cache
def load_direction(name: str, binary: Path) -> Direction:
    module, class_name = DIRECTIONS[name]
    direction: Direction = getattr(importlib.import_module(module), class_name)(binary)
    return direction


@dataclass(frozen=True)
class Campaign:
    """A graph depends only on the seed and its number."""

    command: str
    binary: Path
    seed: int

    @property
    def direction(self) -> Direction:
        return load_direction(self.command, self.binary)

    def draw(self, number: int) -> Program:
        return self.direction.draw(np.random.default_rng([self.seed, number]))

    def run(self, number: int) -> Outcome:
        return try_program(self.direction, self.draw(number))

    def shrunk_test(self, number: int, outcome: Outcome) -> str:
        shrinker = Shrinker(self.direction, self.draw(number), outcome)
        shrinker.shrink()
        outcome = shrinker.outcome
        heading = f"{outcome.verdict.value} ({outcome.runtime or 'converter'}): "
        lines = textwrap.wrap(heading + (outcome.detail or outcome.reason), 98, max_lines=6)
        name = f"test_seed_{self.seed}_graph_{number}"
        comment = "".join(f"# {line}\n" for line in lines)
        return comment + self.direction.test_code(shrinker.program, name)


def summary(outcomes: Sequence[Outcome]) -> str:
    lines = [f"{len(outcomes)} graphs"]
    for verdict in Verdict:
        reasons = collections.Counter(o.reason for o in outcomes if o.verdict is verdict)
        count = sum(reasons.values())
        lines.append(f"{count:6} {verdict.value} ({count / len(outcomes):.1%})")
        lines += [f"{times:12} {reason}" for reason, times in reasons.most_common() if reason]
    return "\n".join(lines)
