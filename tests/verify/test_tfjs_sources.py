"""`verify` builds a TensorFlow.js model's graph for TensorFlow."""

import base64
import gzip

import numpy as np
import pytest
from harness.converter import convert
from harness.damage import damage_weight
from loader.tfjs.tfjs_files import PRODUCTS, TfjsModel

from loader.tfjs import tfjs_files


def test_a_damaged_weight_is_traced_to_its_layer(verify):
    path = convert(TfjsModel(tfjs_files.dense).save(shard_size=7), "--no-optimize").path
    assert verify("--tfjs", "web", "--onnx", path).verdicts == ["match"]
    result = verify("web", "--onnx", damage_weight(path, "matmul"), "--layers", exit_code=5)
    assert result.found["first_divergence"]["source_nodes"] == ["matmul"]


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
def test_quantized_weights_in_gzipped_files(verify, dtype):
    folder = TfjsModel(tfjs_files.dense, {"w": dtype, "b": "uint16"}).save().parent
    for path in folder.iterdir():
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert verify("web", "--verify").verdicts == ["match"]


@pytest.mark.parametrize(
    ("op", "steps"),
    list(zip(PRODUCTS, [["BiasAdd", "Prelu"], ["NoOp", "Relu6"], ["BiasAdd", "LeakyRelu"]])),
)
def test_fused_ops(verify, op, steps):
    assert verify(tfjs_files.fused(op, steps).save(), "--verify", "--outputs", "y").verdicts == [
        "match"
    ]


def test_bytes_as_a_list_of_values(verify):
    source = TfjsModel(tfjs_files.convolution)
    padding = source.node("y")["attr"]["padding"]
    padding["s"] = list(base64.b64decode(padding["s"]))
    assert verify(source.save(), "--verify").verdicts == ["match"]


def test_constants_in_functions(verify):
    result = verify(TfjsModel(tfjs_files.loop).save(), "--verify", "--outputs", "y", "--layers")
    assert result.verdicts == ["match"]


@pytest.mark.parametrize("captured", [False, True])
def test_the_initializer_fills_the_tables(verify, captured):
    verify(tfjs_files.tables(captured).save(), "--verify", "--save-data", "data.npz")
    found = [array for key, array in np.load("data.npz").items() if "out/in_b" in key]
    assert set(np.concatenate(found)) <= {20, 21, 22} and len(found) == 2
