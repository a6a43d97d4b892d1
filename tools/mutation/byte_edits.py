"""Damage to a file that knows nothing of its format."""

from __future__ import annotations

from random import Random


def position(data: bytearray, random: Random) -> int:
    """Picks places in the header and the footer more often than others."""
    edge = random.randrange(min(len(data), 64))
    return random.choice([edge, len(data) - 1 - edge, *[random.randrange(len(data))] * 4])


def stretch(data: bytearray, random: Random) -> slice:
    begin = position(data, random)
    return slice(begin, begin + 2 ** random.randrange(12))


def truncate(data: bytearray, random: Random) -> None:
    del data[position(data, random) :]


def flip_bits(data: bytearray, random: Random) -> None:
    for _ in range(random.choice([1, 1, 2, 8])):
        data[position(data, random)] ^= 1 << random.randrange(8)


def overwrite(data: bytearray, random: Random) -> None:
    part = stretch(data, random)
    size = len(data[part])
    data[part] = random.choice([b"\0" * size, b"\xff" * size, random.randbytes(size)])


def splice(data: bytearray, random: Random) -> None:
    data[stretch(data, random)] = data[stretch(data, random)]


def drop(data: bytearray, random: Random) -> None:
    del data[stretch(data, random)]


def edit_bytes(content: bytes, random: Random) -> tuple[bytes, str]:
    """The damaged content, and what was done."""
    data = bytearray(content or b"\0")
    edit = random.choice([truncate, flip_bits, flip_bits, flip_bits, overwrite, splice, drop])
    edit(data, random)
    return bytes(data), edit.__name__
