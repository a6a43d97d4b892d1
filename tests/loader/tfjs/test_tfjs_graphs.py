"""The graph, the weights and the signature of a TensorFlow.js model, beside TensorFlow."""

import base64
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, inspect, refusal, run
from harness.graphs import floats, v1
from loader.tfjs.tfjs_files import PRODUCTS, STEPS, TfjsModel, dense, port

from loader.tfjs import tfjs_files

X = floats(2, 3)


def assert_like_tensorflow(source, **feeds):
    model = convert("--tfjs", source.save())
    named = {f"{name}:0": array for name, array in feeds.items()}
    assert_same(model(*(named[name] for name in model.inputs)), source.expected(named))
    return model


@pytest.mark.parametrize("dtype", ["float16", "uint8", "uint16"])
@pytest.mark.parametrize("width", [5, 2000])
def test_quantized_weights(dtype, width):
    source = TfjsModel(lambda: dense(width), {"w": dtype, "b": dtype})
    model = assert_like_tensorflow(source, x=X)
    if width > 5:
        assert Path(model.path).stat().st_size < 4 * (3 * width + width)


def test_quantized_integers_are_rounded():
    def build():
        indices = tf.constant([0, 3, 6, 2, 5], name="indices")
        tf.gather(v1.placeholder(tf.float32, [7], "x"), indices, name="y")

    assert_like_tensorflow(TfjsModel(build, {"indices": "uint8"}), x=floats(7))


@pytest.mark.parametrize(
    "values",
    [
        np.int64([5, -(2**31), 0]),
        np.float64([0.5, -2, 3]),
        np.array([True, False, True]),
        np.array([b"", b"B\xc3\xa4r", b"a longer one"], object),
        np.complex64([1j, 2, 3 - 4j]),
    ],
    ids=lambda values: values.dtype.name,
)
def test_types_of_weights(values):
    source = TfjsModel(lambda: tf.gather(values, v1.placeholder(tf.int32, [4], "x"), name="y"))
    assert_like_tensorflow(source, x=np.int32([2, 0, 1, 1]))


def test_empty_weight():
    def build():
        x = v1.placeholder(tf.float32, [2, 3], "x")
        tf.concat([tf.constant(floats(0, 3)), x, tf.constant(floats(1, 3))], 0, "y")

    assert_like_tensorflow(TfjsModel(build), x=X)


def test_bytes_as_a_list_of_values():
    source = TfjsModel(tfjs_files.convolution)
    for attribute in source.node("y")["attr"].values():
        if "s" in attribute:
            attribute["s"] = list(base64.b64decode(attribute["s"]))
    assert_like_tensorflow(source, x=floats(1, 5, 5, 2))


@pytest.mark.parametrize("padding", [[83 + 256, 65, 77, 69], [83.5, 65, 77, 69], [[83]]])
def test_list_of_other_things_than_bytes(padding):
    source = TfjsModel(tfjs_files.convolution)
    source.node("y")["attr"]["padding"]["s"] = padding
    assert "no list of bytes" in refusal(3, source.save())


def test_numbers_in_their_other_spellings():
    source = TfjsModel(tfjs_files.convolution)
    attributes = source.node("y")["attr"]
    attributes["T"]["type"] = 1
    attributes["strides"]["list"] = {"i": [1, 2, 2, 1], "s": [], "f": [], "shape": []}
    assert_like_tensorflow(source, x=floats(1, 5, 5, 2))


@pytest.mark.parametrize("op", PRODUCTS)
@pytest.mark.parametrize(
    "steps",
    [["BiasAdd", "Relu6"], ["BiasAdd", "Prelu"], ["NoOp", "Prelu"], ["BiasAdd", "LeakyRelu"]],
)
def test_fused_ops(op, steps):
    source = tfjs_files.fused(op, steps)
    x = floats(*PRODUCTS[op][0])
    assert_same(convert(source.save(), "--outputs", "y")(x), source.expected({"x:0": x}))


def test_prelu_on_its_own():
    source = TfjsModel(lambda: STEPS["Prelu"](v1.placeholder(tf.float32, [2, 4], "x")))
    prelu = {"name": "y", "op": "Prelu", "input": ["x", "Prelu_operand"]}
    source.json["modelTopology"]["node"].append(prelu)
    x = floats(2, 4)
    expected = source.expected({"x:0": x}, ["SelectV2:0"])
    assert_same(convert(source.save(), "--outputs", "y")(x), expected)


@pytest.mark.parametrize("count", [0, 3])
def test_constants_in_functions(count):
    assert_like_tensorflow(TfjsModel(tfjs_files.loop), count=np.int32(count), x=floats(3))


@pytest.mark.parametrize("captured", [False, True])
def test_initializer_fills_the_tables(captured):
    model = convert(tfjs_files.tables(captured).save())
    words = np.array(["Bär", "dog", "cat", ""], object)
    assert_same(model(words), np.int64([[12, -1, 10, 11], [22, -1, 20, 21]]))


def test_id_of_a_table_is_no_whole_number():
    source = tfjs_files.tables(captured=True)
    source.json["signature"]["inputs"]["a"]["resourceId"] = 1e300
    assert "resourceId is no whole number" in refusal(3, source.save())


def signed(inputs, outputs, older=False):
    source = TfjsModel(dense)
    signature = {"signature": {"inputs": inputs, "outputs": outputs}}
    source.json |= {"userDefinedMetadata": signature} if older else signature
    return source


@pytest.mark.parametrize("older", [False, True])
def test_signature(older):
    inputs = {"features": port("x:0", shape=[-1, 3]), "dropped": port("gone:0")}
    source = signed(inputs, {"scores": port("y:0", shape=[-1, 5]), "logits": port("add:0")}, older)
    model = convert(source.save())
    assert [*model.inputs, *model.outputs] == ["features", "logits", "scores"]
    assert_same(model(X), source.expected({"x:0": X}, ["add:0", "y:0"]))
    [signature] = inspect("web")["signatures"]
    assert signature["inputs"] == [{"name": "features", "dtype": "float32", "shape": [-1, 3]}]


def test_signature_whose_keys_are_the_tensors():
    source = signed({"x:0": {}}, {"y:0": {"name": "y:0"}}, older=True)
    model = assert_like_tensorflow(source, x=X)
    assert model.outputs["y:0"][1] == 5


def test_signature_without_inputs():
    assert list(assert_like_tensorflow(signed({}, {"y:0": {}}), x=X).inputs) == ["x:0"]


def test_signature_names_a_missing_output():
    assert "gone:0" in refusal(3, signed({"x": port("x:0")}, {"y": port("gone:0")}).save())


def test_freeze_gives_a_graph_that_tensorflow_runs():
    source = TfjsModel(dense, {"w": "uint8"})
    assert run("freeze", source.save(), "--output", "frozen.pb").returncode == 0
    with v1.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(v1.GraphDef.FromString(Path("frozen.pb").read_bytes()), name="")
        assert_same(session.run(["y:0"], {"x:0": X}), source.expected({"x:0": X}))
