"""A model's text must not drive a terminal, or pass for a line of ours."""

from __future__ import annotations


def printable(text: object) -> str:
    """As one line, with control characters and invisible marks spelled out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))
