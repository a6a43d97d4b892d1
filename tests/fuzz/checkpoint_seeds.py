"""Small checkpoints of both formats, with slices and every kind of element."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from fuzz.seeding import blocks, bundle_records, fields, table_entries, varint, write_seeds
from harness.graphs import v1

DTYPES = [
    "float32",
    "float64",
    "float16",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "bool",
    "complex64",
]


def whole(value):
    return lambda: v1.Variable(value, name="w")


def in_slices(axis):
    return lambda: v1.get_variable("w", [4, 3], partitioner=v1.fixed_size_partitioner(3, axis))


def save(variable, version):
    with tf.Graph().as_default(), v1.Session() as session:
        variable()
        session.run(v1.global_variables_initializer())
        return v1.train.Saver(write_version=version).save(session, f"./v{version}")


def as_snappy_literal(block):
    return varint(len(block)) + b"\xf4" + (len(block) - 1).to_bytes(2, "little") + block


def seeds():
    values = [*(np.ones([4, 3], dtype) for dtype in DTYPES), [["a", "", "long" * 40]] * 4, 1.0]
    reads = fields(1, "w") + fields(2, "4 3 1,2:-")
    for variable in [*map(whole, values), in_slices(0), in_slices(1)]:
        yield reads + fields(3, *bundle_records(save(variable, v1.train.SaverDef.V2)))
        table = save(variable, v1.train.SaverDef.V1)
        records = [fields(1, key) + fields(2, value) for key, value in table_entries(table)]
        yield reads + fields(4, *records)
    *data, index = blocks(table)
    for stored_index in (index + b"\0", as_snappy_literal(index) + b"\1"):
        yield reads + fields(5, *(block + b"\0" for block in data), stored_index)
    yield reads + fields(6, Path(table).read_bytes())


write_seeds(seeds())
