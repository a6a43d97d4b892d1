"""Weights of a few bits, with a scale for each block."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from harness.exports import each_target, export_refusal
from harness.graphs import floats, positives
from harness.microsoft_ops import FusedGraph, each_format, levels


def product(g, x, width, bits=4, zeros=None, *rest, rows=6, size=16, **attributes):
    blocks = -(-width // size)
    packed = levels(rows, blocks, size * bits // 8)
    shape = {"K": width, "N": rows, "bits": bits, "block_size": size} | attributes
    return g.fused("MatMulNBits", x, packed, floats(rows * blocks) / 8, zeros, *rest, **shape)


@each_target
def test_products(target):
    g = FusedGraph()
    x, ragged = g.floats(2, 3, 48, names=["n", "t"]), g.floats(3, 37)
    outputs = [
        product(g, x, 48),
        product(g, x, 48, 4, levels(12), None, floats(6)),
        product(g, x, 48, 4, positives(18) * 5),
        product(g, x, 48, 8),
        product(g, x, 48, 8, levels(6, 3)),
        product(g, x, 48, 2),
        product(g, ragged, 37, 4, levels(6, 2)),
    ]
    for kind in (0, 1):
        shape = {"K": 37, "N": 5, "block_size": 16, "quant_type": kind}
        outputs.append(g.fused("MatMulBnb4", ragged, levels(93), positives(12), **shape))
    g.check(outputs, target)


@each_target
def test_rows_of_tables(target):
    g = FusedGraph(opset=21)
    ids = g.input(np.array([[0, 4, -1], [2, 2, 1]]), ["n", 3])

    def rows(table, zeros=None, **attributes):
        settings = {"block_size": 16} | attributes
        return g.fused("GatherBlockQuantized", table, ids, floats(5, 3), zeros, **settings)

    def nibbles(width, dtype):
        return (levels(5, width, dtype=np.int8) >> 4).astype(dtype)

    outputs = [
        rows(levels(5, 24)),
        rows(levels(5, 24), levels(5, 2)),
        rows(levels(5, 48), levels(5, 3), bits=8),
        rows(levels(5, 12), bits=2),
    ]
    for dtype in (ml_dtypes.int4, ml_dtypes.uint4):
        outputs += [rows(nibbles(48, dtype)), rows(nibbles(37, dtype), nibbles(3, dtype))]
    g.check(outputs, target)


@each_format
def test_weights_stay_narrow(target):
    """TensorFlow has no kernels for 4 bits, so a product's weights take 8 there."""
    g = FusedGraph()
    table = levels(512, 256), g.input(np.arange(3)), floats(512, 16)
    x = g.fused("GatherBlockQuantized", *table, block_size=32)
    g.check(product(g, x, 512, rows=512, size=32), target)
    output = Path(f"exported.{target}")
    size = sum(path.stat().st_size for path in [output, *output.rglob("*")] if path.is_file())
    assert size < (1.1 if target == "tflite" else 1.5) * Path("model.onnx").stat().st_size


@pytest.mark.parametrize(
    ("inputs", "settings", "code", "words"),
    [
        ([3], {}, 4, "weights of 3 bits"),
        ([4, None, np.zeros(48, np.int32)], {}, 4, "its input g_idx"),
        ([4, levels(5)], {}, 3, "its input 3 is uint8[5]"),
        ([], {"N": 2**30}, 3, "its input 1 is"),
        ([], {"block_size": 0}, 3, "its block_size is 0"),
    ],
)
def test_refusals(inputs, settings, code, words):
    g = FusedGraph()
    assert words in export_refusal(
        code, g.save(product(g, g.floats(2, 48), 48, *inputs, **settings))
    )
