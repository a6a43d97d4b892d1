"""--quantize dynamic: int8 weights, without any data."""

from pathlib import Path

import numpy as np
import pytest
from harness.exports import OnnxGraph, assert_like_onnx_runtime
from harness.graphs import floats
from harness.quantizing import Quantized


def size():
    return Path("exported.tflite").stat().st_size


def uneven(*shape, axis):
    """The channels differ so much that one scale would make most of them 0."""
    gains = np.geomspace(1e-4, 1, shape[axis], dtype=np.float32)
    return floats(*shape, seed=1) * np.expand_dims(
        gains, [a for a in range(len(shape)) if a != axis]
    )


@pytest.mark.parametrize(
    ("op", "data", "weights", "attributes", "axis"),
    [
        ("MatMul", (3, 5, 256), uneven(256, 128, axis=1), {}, 2),
        ("MatMul", (2, 8, 256), uneven(2, 256, 64, axis=2), {}, 2),
        ("Gemm", (16, 256), uneven(128, 256, axis=0), {"transB": 1}, 1),
        ("Conv", (1, 64, 8, 8), uneven(64, 64, 3, 3, axis=0), {}, 1),
        ("Conv", (1, 64, 8, 8), uneven(128, 32, 3, 3, axis=0), {"group": 2}, 1),
        ("Conv", (1, 256, 14, 14), uneven(256, 1, 11, 11, axis=0), {"group": 256}, 1),
        ("Conv", (1, 64, 32), uneven(64, 64, 7, axis=0), {}, 1),
        ("Conv", (1, 32, 5, 5, 5), uneven(32, 32, 3, 3, 3, axis=0), {}, 1),
        ("ConvTranspose", (1, 64, 4, 4), uneven(64, 64, 3, 3, axis=1), {"strides": [2, 2]}, 1),
    ],
)
def test_each_channel_keeps_its_precision(op, data, weights, attributes, axis):
    graph = OnnxGraph()
    y = graph.add(op, graph.input(floats(*data)), weights, **attributes)
    [(got, expected)] = Quantized(graph.save(y), "dynamic").pairs(graph.feeds)
    others = tuple(each for each in range(got.ndim) if each != axis)
    assert (np.square(got - expected).sum(others) < 0.03**2 * np.square(expected).sum(others)).all()
    assert size() < 0.4 * weights.nbytes


def test_a_table_that_is_also_a_layer_is_stored_once():
    graph, table = OnnxGraph(), floats(512, 256)
    shared = graph.value(table)
    rows = graph.add("Gather", shared, graph.input(np.array([[3, 511, 0]]), ["batch", "length"]))
    again = graph.add("Gemm", graph.add("Reshape", rows, np.array([-1, 256])), shared, transB=1)
    quantized = Quantized(graph.save([rows, again]), "dynamic")
    assert 0 < quantized.error(graph.feeds) < 0.02
    assert size() < 0.3 * table.nbytes


@pytest.mark.parametrize(("op", "gates"), [("LSTM", 4), ("GRU", 3)])
def test_the_weights_inside_a_loop_shrink(op, gates):
    graph = OnnxGraph()
    weights = [floats(1, gates * 128, 128, seed=seed) / 16 for seed in (1, 2)]
    y = graph.add(op, graph.input(floats(6, 1, 128), ["steps", 1, 128]), *weights, hidden_size=128)
    assert 0 < Quantized(graph.save(y), "dynamic").error(graph.feeds) < 0.03
    assert size() < 0.35 * sum(each.nbytes for each in weights)


def test_float16_weights_shrink_too():
    graph, weights = OnnxGraph(), floats(256, 256).astype(np.float16)
    y = graph.add("MatMul", graph.input(floats(4, 256).astype(np.float16)), weights)
    [(got, expected)] = Quantized(graph.save(y), "dynamic").pairs(graph.feeds)
    np.testing.assert_allclose(got, expected, atol=1)
    assert size() < 0.6 * weights.nbytes


@pytest.mark.parametrize("odd", [None, np.inf, np.nan, -1e9])
def test_small_and_unfit_weights_stay(odd):
    graph, weights = OnnxGraph(), floats(32, 31 if odd is None else 64)
    weights[30, 7] = odd or 1
    y = graph.add("Gather", weights, graph.input(np.arange(8)))
    path = graph.save(y)
    quantized = Quantized(path, "dynamic")
    assert_like_onnx_runtime(quantized.model, path, graph.feeds)
    assert "nothing to quantize" in quantized.warnings[0]


def test_a_channel_of_zeros_stays_zero():
    graph, weights = OnnxGraph(), floats(64, 32)
    weights[:, 5] = 0
    y = graph.add("MatMul", graph.input(floats(4, 64)), weights)
    [(got, _)] = Quantized(graph.save(y), "dynamic").pairs(graph.feeds)
    assert np.isfinite(got).all() and not got[:, 5].any()
