"""Finding the values of a JSON document by the names of their members."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

# A list or a dict, and a key in it.
Place = tuple[Any, Any]


def places(holder: Any, label: str) -> Iterator[tuple[str, Place]]:
    if isinstance(holder, (dict, list)):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            name = key if isinstance(key, str) else f"{label}[]"
            yield name, (holder, key)
            yield from places(holder[key], name)


def places_by_name(document: Any, label: str) -> dict[str, list[Place]]:
    """The elements of a list `a` are under "a[]"."""
    by_name = defaultdict(list)
    for name, place in places(document, label):
        by_name[name].append(place)
    return by_name
