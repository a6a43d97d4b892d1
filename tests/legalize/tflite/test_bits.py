"""The ops on bits that TFLite lacks, at the ends of each type's range."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, export


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"])
def test_bits(dtype):
    info = np.iinfo(dtype)
    drawn = np.random.default_rng(0).integers(info.min, info.max, 20, dtype)
    x = np.concatenate([np.array([info.min, info.max, 0, 1], dtype), drawn])
    counts = np.arange(info.bits + 2, dtype=dtype)
    graph = OnnxGraph(28)
    rows, columns = graph.input(x[:, None], ["n", 1]), graph.input(x, ["m"])
    expected = {
        graph.add("BitwiseAnd", rows, columns): x[:, None] & x,
        graph.add("BitwiseOr", rows, columns): x[:, None] | x,
        graph.add("BitwiseXor", rows, columns): x[:, None] ^ x,
        graph.add("BitwiseAnd", columns, np.array(0x55, dtype)): x & 0x55,
        graph.add("BitwiseNot", columns): ~x,
        graph.add("BitShift", rows, counts, direction="LEFT"): x[:, None] << counts,
        graph.add("BitShift", rows, counts, direction="RIGHT"): x[:, None] >> counts,
    }
    results = export(graph.save(list(expected)), "tflite")(graph.feeds)
    for name, want in expected.items():
        np.testing.assert_array_equal(results[name], want, strict=True, err_msg=name)
