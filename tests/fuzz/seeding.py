"""What the seed scripts share. Each is run with the folder to fill."""

import contextlib
import sys
import tempfile
from pathlib import Path

import tensorflow as tf
from google.protobuf.internal.decoder import _DecodeVarint as read_varint
from google.protobuf.internal.encoder import _VarintBytes as varint
from tensorflow.core.protobuf.tensor_bundle_pb2 import BundleEntryProto

FOOTER_SIZE = 48


def write_seeds(seeds):
    """`seeds` yields bytes, and runs in a scratch folder."""
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for number, seed in enumerate(seeds):
            (folder / str(number)).write_bytes(seed)


def fields(number, *payloads):
    payloads = [each.encode() if isinstance(each, str) else each for each in payloads]
    return b"".join(varint(number << 3 | 2) + varint(len(each)) + each for each in payloads)


def read_varints(content, position, count):
    """The numbers, and then the position after them."""
    for _ in range(count):
        number, position = read_varint(content, position)
        yield number
    yield position


def entries(block):
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    key, position = b"", 0
    while position < end:
        shared, own, size, position = read_varints(block, position, 3)
        key = key[:shared] + block[position : position + own]
        position += own + size
        yield key, block[position - size : position]


def blocks(path):
    """Of a table without compression; the index comes last."""
    table = Path(path).read_bytes()

    def block_at(offset, size, _):
        return table[offset : offset + size]

    index = block_at(*list(read_varints(table[-FOOTER_SIZE:], 0, 4))[2:])
    return [*(block_at(*read_varints(handle, 0, 2)) for _, handle in entries(index)), index]


def table_entries(path):
    return [entry for block in blocks(path)[:-1] for entry in entries(block)]


def bundle_records(prefix):
    """As stored_records.h describes them."""
    shard = Path(f"{prefix}.data-00000-of-00001").read_bytes()
    (_, header), *tensors = table_entries(f"{prefix}.index")
    yield fields(2, header)
    for key, value in tensors:
        entry = BundleEntryProto.FromString(value)
        if entry.dtype == tf.string.as_datatype_enum:
            strings = tf.train.load_variable(prefix, key.decode())
            content = fields(4, *tf.reshape(strings, [-1]).numpy())
        else:
            content = fields(3, shard[entry.offset : entry.offset + entry.size])
        entry.offset = entry.size = entry.crc32c = 0
        yield fields(1, key) + fields(2, entry.SerializeToString()) + content
