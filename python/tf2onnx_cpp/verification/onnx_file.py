"""An ONNX file, with some of its inner values as further outputs."""

from __future__ import annotations

from pathlib import Path

# Field numbers in onnx.proto.
MODEL_GRAPH, GRAPH_OUTPUT, VALUE_NAME = 7, 12, 1


def field(number: int, content: bytes) -> bytes:
    header, size = bytearray([number << 3 | 2]), len(content)
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + content


def with_outputs(path: Path, names: list[str]) -> bytes:
    # Protobuf merges a message that comes twice, so outputs can simply be appended.
    outputs = (field(GRAPH_OUTPUT, field(VALUE_NAME, name.encode())) for name in names)
    return path.read_bytes() + field(MODEL_GRAPH, b"".join(outputs))
