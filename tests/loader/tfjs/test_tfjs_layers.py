"""Layers models, as the converter and as TensorFlow.js itself write them."""

import gzip
import json
from pathlib import Path

import pytest
from harness.converter import Model, assert_same, convert, inspect, refusal, run
from harness.graphs import floats
from harness.keras_cases import keras_of, predict, randomize
from loader.tfjs.tfjs_files import TfjsModel, dense, edit_json, write_layers_model

X = floats(2, 4, 40)


def network():
    keras = keras_of(2)
    keras.backend.clear_session()
    layers = [keras.layers.Dense(30, "hard_sigmoid"), keras.layers.LSTM(2), keras.layers.Dense(2)]
    return randomize(keras.Sequential([keras.Input([4, 40]), *layers]))


@pytest.fixture(scope="module")
def model():
    return network()


@pytest.mark.parametrize("args", [["web"], ["web/model.json"], ["--tfjs", "web"]])
def test_layers_model_is_named_after_its_folder(model, args):
    write_layers_model(model)
    assert run("convert", *args).returncode == 0
    assert_same(Model("web.onnx")(X), predict(model, [X]))
    assert inspect(*args)["format"] == "TensorFlow.js layers"


@pytest.mark.parametrize("dtype", ["float16", "uint8", "uint16"])
def test_quantized_weights(dtype):
    model = network()
    assert_same(convert(write_layers_model(model, dtype))(X), predict(model, [X]))


def test_saved_by_tensorflow_js_and_gzipped(model):
    def as_javascript_saves(content):
        content["modelTopology"] = content["modelTopology"]["model_config"]
        content["modelTopology"].update(
            keras_version="tfjs-layers 4.22.0", backend="tensor_flow.js"
        )

    edit_json(write_layers_model(model), as_javascript_saves)
    for path in Path("web").iterdir():
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert_same(convert("web")(X), predict(model, [X]))


def test_python_may_write_a_bare_nan(model):
    edit_json(write_layers_model(model), lambda content: content.update(loss=float("nan")))
    assert_same(convert("web")(X), predict(model, [X]))


def test_graph_model_with_a_layers_models_words():
    source, x = TfjsModel(dense), floats(2, 3)
    source.json["userDefinedMetadata"] = {"class_name": "cat", "model_config": {}}
    assert_same(convert(source.save())(x), source.expected({"x:0": x}))


def test_damaged_layers_model(model):
    path = write_layers_model(model)
    content = json.loads(path.read_text())
    weights = content["weightsManifest"][0]["weights"]
    weights[1]["name"] = weights[0]["name"]
    Path("web/twice.json").write_text(json.dumps(content))
    assert "two of its weights have one name" in refusal(3, "web/twice.json")
    Path("web/shard1.bin").unlink()
    assert "shard1.bin is missing" in refusal(3, path)
