"""An ONNX file, with some of its inner values as further outputs, or as inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping

# Field numbers in onnx.proto.
MODEL_GRAPH, GRAPH_OUTPUT, VALUE_NAME = 7, 12, 1
GRAPH_NODE, GRAPH_INPUT, NODE_OUTPUT = 1, 11, 2
VALUE_TYPE, TYPE_TENSOR, TENSOR_ELEMENT = 2, 1, 1
ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5}
# What a node computes for a value that is fed instead.
COMPUTED = ";computed"


def field(number: int, content: bytes) -> bytes:
    header, size = bytearray([number << 3 | 2]), len(content)
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + content


def varint_at(content: bytes, start: int) -> tuple[int, int]:
    """Its number, and where it ends."""
    number, end = 0, start
    while content[end] >= 0x80:
        end += 1
    for byte in reversed(content[start : end + 1]):
        number = number << 7 | byte & 0x7F
    return number, end + 1


def edited(message: bytes, number: int, edit: Callable[[bytes], bytes]) -> bytes:
    """Applies `edit` to each text or message in the field of this number."""
    parts, start = [], 0
    while start < len(message):
        tag, body = varint_at(message, start)
        if tag & 7 == 0:
            end = varint_at(message, body)[1]
        elif tag & 7 == 2:
            size, body = varint_at(message, body)
            end = body + size
        else:
            end = body + (8 if tag & 7 == 1 else 4)
        is_chosen = tag == number << 3 | 2
        parts.append(field(number, edit(message[body:end])) if is_chosen else message[start:end])
        start = end
    return b"".join(parts)


def with_outputs(model: bytes, names: list[str]) -> bytes:
    # Protobuf merges a message that comes twice, so outputs can simply be appended.
    outputs = (field(GRAPH_OUTPUT, field(VALUE_NAME, name.encode())) for name in names)
    return model + field(MODEL_GRAPH, b"".join(outputs))


def with_fed_values(model: bytes, dtypes: Mapping[str, str]) -> bytes:
    """These results of nodes become inputs, and the nodes give them with COMPUTED appended."""
    names = {name.encode(): (name + COMPUTED).encode() for name in dtypes}

    def edit_node(node: bytes) -> bytes:
        return edited(node, NODE_OUTPUT, lambda name: names.get(name, name))

    def declared(name: str, dtype: str) -> bytes:
        tensor = field(TYPE_TENSOR, bytes([TENSOR_ELEMENT << 3, ELEMENT_TYPES[dtype]]))
        return field(GRAPH_INPUT, field(VALUE_NAME, name.encode()) + field(VALUE_TYPE, tensor))

    model = edited(model, MODEL_GRAPH, lambda graph: edited(graph, GRAPH_NODE, edit_node))
    return model + field(MODEL_GRAPH, b"".join(declared(*each) for each in dtypes.items()))
