"""The ops on bits that TFLite lacks, at the ends of each type's range."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, each_target, export, export_refusal
from onnx import TensorProto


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


@each_target
def test_the_same_bits_as_another_type(target):
    graph = OnnxGraph(26)
    x = np.array([-0.0, 1.5, -np.inf, 1e-40], "f")
    bits = graph.add("BitCast", graph.input(x, ["n"]), to=TensorProto.INT32)
    signs = graph.add("BitwiseXor", bits, np.int32(-(2**31)))
    y = graph.add("BitCast", signs, to=TensorProto.FLOAT)
    assert export(graph.save(y), target)(graph.feeds)[y].tobytes() == (-x).tobytes()


def test_the_bits_of_float16_are_refused():
    graph = OnnxGraph(26)
    path = graph.save(graph.add("BitCast", graph.input(np.ones(2, "e")), to=TensorProto.INT16))
    assert "other bits" in export_refusal(4, path)
