"""The code in a Keras file runs with --run-keras-code, and never without."""

import json
import os
import sys
from pathlib import Path

import h5py
import keras
import pytest
import tensorflow as tf
import tf_keras
from harness.converter import Model, assert_same, run
from harness.graphs import floats
from harness.keras_cases import predict, randomize, save

each_keras = pytest.mark.parametrize(
    ("library", "path"),
    [(keras, "net.keras"), (tf_keras, "net.h5"), (tf_keras, "net.keras")],
    ids=["keras3", "keras2", "keras2_archive"],
)
FLAG = "--run-keras-code"


@pytest.fixture(autouse=True)
def traced_in_warm_python(python, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", os.path.abspath("scratch"))
    monkeypatch.setenv("TF2ONNX_CPP_PYTHON", str(python))
    yield
    assert list(Path("scratch").glob("tf2onnx*")) == []


def save_with_lambda(library, path):
    """Its code makes the file `ran`."""
    layers = library.layers
    a, b = library.Input([3], name="z"), library.Input([3], name="a")
    x = layers.Dense(4, "hard_sigmoid", name="first")(a)
    x = layers.Lambda(lambda x: open("ran", "w").close() or x * 2, (4,), name="twice")(x)
    outputs = [layers.Dense(2, name="y")(x), layers.Dense(5, name="b")(b)]
    model = randomize(library.Model([a, b], outputs))
    arrays = [floats(2, 3), floats(2, 3, seed=1)]
    expected = predict(model, arrays)
    save(model, path)
    Path("ran").unlink()
    return arrays, expected


@each_keras
def test_the_flag_converts_a_lambda(verify, library, path):
    arrays, expected = save_with_lambda(library, path)
    result = verify(path, FLAG, "--verify")
    assert Path("ran").exists()
    assert (result.report["source"], result.verdicts) == (path, ["match"] * 2)
    assert "scratch" not in result.stderr + Path("report.json").read_text()
    model = Model("net.onnx")
    assert (list(model.inputs), list(model.outputs)) == (["z", "a"], ["y", "b"])
    assert_same(model(*arrays), expected)


def test_the_other_commands_take_the_flag():
    save_with_lambda(keras, "net.keras")
    inspection = json.loads(run("inspect", "net.keras", FLAG, "--json").stdout)
    assert inspection["path"] == "net.keras"
    assert "--keras net.keras" in inspection["convert_command"]
    assert FLAG in inspection["convert_command"]
    assert run("freeze", "net.keras", FLAG).returncode == 0
    assert run("convert", "net.frozen.pb").returncode == 0
    result = run("convert", "net.keras", FLAG, "--output", "./net.keras")
    assert (result.returncode, "belongs to the model" in result.stderr) == (2, True)


def test_a_file_without_code_needs_no_python_with_the_flag(monkeypatch):
    save(keras.Sequential([keras.Input([3]), keras.layers.Dense(2)]), "net.keras")
    monkeypatch.setenv("TF2ONNX_CPP_PYTHON", "no-such-python")
    assert run("convert", "net.keras", FLAG).returncode == 0
    save_with_lambda(keras, "net.keras")
    result = run("convert", "net.keras", FLAG)
    assert (result.returncode, f"{FLAG} needs Python" in result.stderr) == (2, True)


@pytest.mark.parametrize(("library", "path"), [(keras, "net.keras"), (tf_keras, "net.h5")])
def test_a_class_that_keras_lacks(library, path):
    class Halves(library.layers.Layer):
        def call(self, x):
            return x / 2

    save(library.Sequential([library.Input([3]), Halves()]), path)
    result = run("convert", path, FLAG)
    assert result.returncode == 4
    assert "'Halves'" in result.stderr
    assert "tf2onnx_cpp.from_keras" in result.stderr


@each_keras
def test_code_that_is_cut_off_does_not_run(verify, library, path):
    save_with_lambda(library, path)
    cut = ["--inputs", "z,twice:0[-1,4]", "--outputs", "first:0,y"]
    assert verify(path, "--verify", *cut).verdicts == ["match"] * 2
    assert not Path("ran").exists()


def test_code_that_is_compared_does_not_run(verify):
    save_with_lambda(tf_keras, "net.h5")
    assert run("convert", "net.h5", FLAG).returncode == 0
    Path("ran").unlink()
    # Keras 2 ignores the module here, so a harmless one must not vouch for the layer.
    with h5py.File("net.h5", "a") as file:
        lambda_class = '"class_name": "Lambda"'
        config = file.attrs["model_config"]
        assert lambda_class in config
        file.attrs["model_config"] = config.replace(
            lambda_class, f'{lambda_class}, "module": "keras.src.ops.core"'
        )
    result = verify("net.h5", "--onnx", "net.onnx", exit_code=4)
    assert "twice (Lambda)" in result.stderr
    assert FLAG in result.stderr
    assert not Path("ran").exists()


def test_a_module_that_a_config_names_is_not_imported():
    Path("shop.py").write_text("open('ran', 'w')")
    model = tf_keras.Sequential([tf_keras.Input([3]), tf_keras.layers.Dense(2)])
    config = json.loads(model.to_json())
    initializer = {"module": "shop", "class_name": "Own", "config": {}, "registered_name": "Own"}
    config["config"]["layers"][1]["config"]["kernel_initializer"] = initializer
    with h5py.File(save(randomize(model), "net.h5"), "a") as file:
        file.attrs["model_config"] = json.dumps(config)
    # The warm Python would not see this variable.
    environment = {**os.environ, "PYTHONPATH": os.getcwd(), "TF2ONNX_CPP_PYTHON": sys.executable}
    assert run("convert", "net.h5", "--verify", env=environment).returncode == 0
    assert not Path("ran").exists()


def test_a_function_with_effects_that_is_cut_off_does_not_run(verify):
    x = tf_keras.Input([3], name="x")
    y = tf_keras.layers.Dense(2, name="y")(x)
    model = tf_keras.Model(x, tf.math.add(y, 1.0))
    config = json.loads(model.to_json())
    layer = config["config"]["layers"][-1]
    layer["config"]["function"] = "io.write_file"
    layer["inbound_nodes"] = [["_CONSTANT_VALUE", -1, "ran", {"contents": "", "name": ["y", 0, 0]}]]
    with h5py.File(save(randomize(model), "net.h5"), "a") as file:
        file.attrs["model_config"] = json.dumps(config)
    assert verify("net.h5", "--verify", "--outputs", "y:0").verdicts == ["match"]
    assert not Path("ran").exists()
