"""Escapes a model's text, which could otherwise control the terminal or fake a message."""

from __future__ import annotations


def printable(text: object) -> str:
    """As one line, with control characters and invisible marks spelled out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))
