"""Quantized weights stay narrow in every format, and rounding stays the source's."""

from pathlib import Path

import numpy as np
import pytest
from harness.exports import each_target, export, export_refusal
from harness.onnx_networks import ints
from harness.qdq_graphs import QdqGraph, operators_of
from onnx import TensorProto, helper

ROWS, COLUMNS = 512, 256


def check(g, outputs, target, bytes_per_weight=1):
    g.assert_within_a_step(outputs, export(g.save(outputs), target)(g.feeds))
    exported = Path(f"exported.{target}")
    files = exported.rglob("*.pb") if exported.is_dir() else [exported]
    assert sum(each.stat().st_size for each in files) < ROWS * COLUMNS * (bytes_per_weight + 0.4)


def nibbles(g, dtype, *shape):
    low = -8 if dtype == TensorProto.INT4 else 0
    name = f"nibbles{len(g.graph.initializer)}"
    values = g.random.integers(low, low + 16, shape)
    g.graph.initializer.append(helper.make_tensor(name, dtype, shape, values.ravel()))
    return name


def product(g, weights):
    return g.add("MatMul", g.input(g.floats(2, ROWS) / 16), weights)


@pytest.mark.parametrize("target", ["saved-model", "graphdef", "tflite"])
def test_weights_of_a_float_layer(target):
    g = QdqGraph()
    w = g.weights(COLUMNS, ROWS, axis=0, dtype=np.uint8, symmetric=False)
    check(g, [product(g, g.add("Transpose", w))], target)
    if target == "tflite":
        assert not operators_of("exported.tflite", delegated=True)


@each_target
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_rows_are_gathered_before_they_are_dequantized(target, axis):
    g = QdqGraph()
    table = g.weights(ROWS, COLUMNS, axis=axis, symmetric=False)
    check(g, [g.add("Gather", table, g.input(ints(3, -1, 7, 0).reshape(2, 2)))], target)
    if target == "tflite":
        assert operators_of("exported.tflite")["GATHER:int8"] >= 1


@each_target
def test_weights_are_cut_as_levels(target):
    g = QdqGraph()
    w = g.weights(ROWS, COLUMNS, axis=1)
    left, right = g.add("Split", w, ints(56, 200), axis=1, outputs=2)
    right = g.add("Slice", right, ints(-1, -1), ints(-999, 9), ints(0, 1), ints(-1, -2))
    check(g, [product(g, left), product(g, right)], target)
    if target == "tflite":
        assert set(operators_of("exported.tflite")) == {
            "DEQUANTIZE:float32",
            "FULLY_CONNECTED:float32",
        }


@each_target
@pytest.mark.parametrize(
    ("dtype", "block"), [(TensorProto.INT4, 0), (TensorProto.UINT4, 0), (TensorProto.UINT4, 120)]
)
def test_weights_of_four_bits(target, dtype, block):
    g = QdqGraph()
    shape = (-(-ROWS // block), COLUMNS) if block else (COLUMNS,)
    parameters = np.abs(g.floats(*shape)) / 8, nibbles(g, dtype, *shape)
    levels = nibbles(g, dtype, ROWS, COLUMNS)
    w = g.add("DequantizeLinear", levels, *parameters, axis=int(not block), block_size=block)
    check(g, [product(g, w)], target, 0.5 if target == "tflite" else 1)


def test_an_integer_dense_layer_takes_four_bits():
    g = QdqGraph()
    levels = nibbles(g, TensorProto.INT4, ROWS, COLUMNS)
    w = g.add("DequantizeLinear", levels, np.abs(g.floats(COLUMNS)) / 8)
    operators = g.check_tflite([g.rounded(g.add("MatMul", g.data(3, ROWS), w))])
    assert operators["FULLY_CONNECTED:int8"] == 1
    assert not operators_of("model.tflite", delegated=True)
    assert Path("model.tflite").stat().st_size < 1.1 * Path("model.onnx").stat().st_size


@each_target
def test_rows_of_blocks_are_gathered_first(target):
    g = QdqGraph()
    levels = g.random.integers(-128, 128, (ROWS, COLUMNS)).astype(np.int8)
    table = g.add("DequantizeLinear", levels, g.floats(ROWS, 4) / 99, axis=1, block_size=64)
    check(g, [g.add("Gather", table, g.input(ints(3, 500), ["count"]))], target)
    if target == "tflite":
        assert operators_of("exported.tflite")["GATHER:int8"] == 1


@pytest.mark.parametrize("target", ["saved-model", "graphdef"])
def test_tensorflow_rounds_as_the_source_does(target):
    g = QdqGraph(dtype=np.uint8)
    ties = g.input(np.arange(-20, 300, dtype=np.float32).reshape(1, 4, 8, 10) / 8)
    grid = np.float32(0.25), np.uint8(200)
    levels = g.add("MaxPool", g.add("QuantizeLinear", ties, *grid), kernel_shape=[1, 2])
    g.check([levels, g.dequantized(levels, grid)], target)


def test_what_is_refused():
    g = QdqGraph()
    moved = g.add("Transpose", nibbles(g, TensorProto.INT4, 2, 3))
    assert "only as weights to dequantize" in export_refusal(4, g.save(moved))
    assert "only as weights" in export_refusal(4, g.save(nibbles(g, TensorProto.UINT4, 3)))
    x = g.input(g.floats(2, 8), [2, "length"])
    blocks = g.add("QuantizeLinear", x, g.floats(2, 2), axis=1, block_size=4)
    assert "axis with the blocks must be known" in export_refusal(4, g.save(blocks))
    wrong = g.add("QuantizeLinear", x, g.floats(3), axis=0)
    assert "[3]" in export_refusal(3, g.save(wrong))
