"""How the trial of one graph can end."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass


class Verdict(enum.Enum):
    """In rising order of harm. A graph gets the worst of its runtimes' verdicts."""

    RIGHT = "right"
    SET_ASIDE = "set aside"
    REFUSED = "refused"
    FAILS_ON_EMPTY = "fail to run on a free size of 0"
    FAILS_TO_RUN = "fail to run"
    FAILS_TO_LOAD = "fail to load"
    CONVERTER_FAILS = "make the converter fail"
    WRONG = "wrong"

    @property
    def harm(self) -> int:
        return list(Verdict).index(self)

    @property
    def is_fault(self) -> bool:
        """A loud failure on an empty input is none, where docs/accuracy.md lists it."""
        return self.harm > Verdict.FAILS_ON_EMPTY.harm


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    # Outcomes of one kind share this text, so that the summary can count them.
    reason: str = ""
    detail: str = ""
    runtime: str = ""
    output: str = ""


class Ended(Exception):
    """Raised where a trial can't go on to compare values."""

    def __init__(self, verdict: Verdict, reason: str, detail: str = "") -> None:
        super().__init__(verdict, reason, detail)
        self.outcome = Outcome(verdict, reason, detail)


def gist(message: str) -> str:
    """A message without the names, sizes and paths that differ from graph to graph."""
    text = re.sub(r"(?<!\w)'[^']*'|\"[^\"]*\"|\S*/\S+|\{[^{}]*\}|\[[^\[\]]*\]", "_", message)
    return " ".join(re.sub(r"(?<![A-Za-z\d])-?\d+", "N", text).split())[:160]
