"""`verify` against Keras: containers, layers, cuts, state, and the Keras that is the judge."""

import json
import shutil
import sys
from pathlib import Path

import h5py
import keras
import numpy as np
import onnx
import pytest
import tf_keras
from harness.converter import convert
from harness.damage import damage_weight
from harness.keras_cases import randomize, save
from harness.keras_edits import as_version

each_keras = pytest.mark.parametrize(
    ("library", "path"), [(keras, "m.keras"), (tf_keras, "m.h5")], ids=["keras3", "keras2"]
)


def nested(library):
    """A shared layer, and an inner model that is called twice."""
    layers = library.layers
    x = library.Input([4], name="x")
    inner = library.Model(x, layers.Dense(4, "tanh", name="hidden")(x), name="inner")
    a, b = library.Input([4], name="z"), library.Input([4], name="a")
    shared = layers.Dense(4, "hard_sigmoid", name="shared")
    left, right = inner(shared(a)), inner(layers.Dropout(0.5)(shared(b)))
    product = layers.Multiply(name="product")([left, right])
    outputs = {"y": layers.Dense(3, name="head")(product), "b": layers.Dense(2, name="side")(left)}
    return randomize(library.Model({"z": a, "a": b}, outputs))


@each_keras
def test_a_damaged_weight_is_found_in_its_layer(verify, library, path):
    save(nested(library), path)
    right = verify(path, "--verify", "--layers")
    assert right.found["reference"] == f"Keras {library.__version__}"
    assert {"shared:0", "shared@1:0", "inner/hidden:0", "inner@1/hidden:0"} <= set(right.layers)

    nodes = onnx.load("m.onnx").graph.node
    damage_weight("m.onnx", next(node.name for node in nodes if node.name.startswith("head")))
    wrong = verify("--keras", path, "--onnx", "damaged.onnx", "--layers", exit_code=5)
    assert wrong.found["first_divergence"]["source_node"] == "head"
    assert wrong.verdicts == ["match", "mismatch"]


@each_keras
def test_a_cut_inside_an_inner_model(verify, library, path):
    save(nested(library), path)
    convert(path, "--inputs", "inner/hidden:0,shared@1:0", "--outputs", "product:0")
    assert verify(path, "--onnx", "converted.onnx").verdicts == ["match"]


def test_a_cut_behind_an_embedding_keeps_its_mask(verify):
    ids = keras.Input([None], dtype="int32", name="ids")
    x = keras.layers.Embedding(9, 3, mask_zero=True, name="e")(ids)
    save(randomize(keras.Model(ids, keras.layers.LSTM(2)(x))), "m.keras")
    assert verify("m.keras", "--verify", "--inputs", "ids,e:0").verdicts == ["match"]
    result = verify("m.keras", "--verify", "--inputs", "e:0,e/mask:0", exit_code=4)
    assert "can't be fed e/mask:0" in result.stderr


def test_a_constant_input(verify):
    save(nested(keras), "m.keras")
    assert verify("m.keras", "--verify", "--constant", "a=[[1,2,3,4]]").verdicts == ["match"] * 2


@pytest.mark.parametrize("container", ["folder", "misnamed", "json", "legacy_json", "shards"])
def test_containers(verify, container):
    model = nested(tf_keras if container == "legacy_json" else keras)
    Path("m.json").write_text(model.to_json())
    if container == "folder":
        shutil.unpack_archive(save(model, "m.keras"), "unpacked", "zip")
        flags = ["unpacked"]
    elif container == "misnamed":
        flags = [Path(save(model, "m.h5")).rename("download")]
    elif container == "shards":
        model.save_weights("w.weights.json", max_shard_size=1e-7)
        flags = ["m.json", "--weights", "w.weights.json"]
    else:
        flags = ["m.json", "--weights", "w.h5" if container == "legacy_json" else "w.weights.h5"]
        model.save_weights(flags[-1])
    assert verify(*flags, "--verify").verdicts == ["match"] * 2


def test_a_sequential_model_that_keras_loads_without_connecting_it(verify):
    save(randomize(keras.Sequential([keras.Input([3]), keras.layers.Dense(2)])), "m.keras")
    shutil.unpack_archive("m.keras", "unpacked", "zip")
    config = json.loads(Path("unpacked/config.json").read_text())
    Path("unpacked/config.json").write_text(
        json.dumps({**config, "build_config": {"shapes_dict": {}}})
    )
    assert verify("unpacked", "--verify", "--layers").verdicts == ["match"]


def test_a_tensorflow_js_layers_model(verify):
    layers = tf_keras.layers
    both = layers.Bidirectional(layers.GRU(3), name="both")
    model = randomize(tf_keras.Sequential([tf_keras.Input([5, 2]), both, layers.Dense(2)]))
    entries = [
        {"name": each.name.removesuffix(":0"), "shape": each.shape.as_list(), "dtype": "float32"}
        for each in model.weights
    ]
    Path("shard.bin").write_bytes(b"".join(each.tobytes() for each in model.get_weights()))
    manifest = [{"paths": ["shard.bin"], "weights": entries}]
    topology = json.loads(model.to_json())
    content = {"format": "layers-model", "modelTopology": topology, "weightsManifest": manifest}
    Path("model.json").write_text(json.dumps(content))
    assert verify("--tfjs", "model.json", "--verify").verdicts == ["match"]


def test_a_file_of_keras_1(verify):
    rng = np.random.default_rng(0)
    settings = {"name": "d", "output_dim": 2, "bias": True, "init": "glorot_uniform"}
    settings |= {"batch_input_shape": [None, 3], "input_dtype": "float32", "W_regularizer": None}
    layer = {"class_name": "Dense", "config": {**settings, "activation": "hard_sigmoid"}}
    with h5py.File("m.h5", "w") as file:
        file.attrs["keras_version"] = "1.2.2"
        file.attrs["model_config"] = json.dumps({"class_name": "Sequential", "config": [layer]})
        file["model_weights/d/d_W"] = rng.normal(size=(3, 2)).astype("f")
        file["model_weights/d/d_b"] = rng.normal(size=2).astype("f")
        file["model_weights"].attrs["layer_names"] = [b"d"]
        file["model_weights/d"].attrs["weight_names"] = [b"d_W", b"d_b"]
    assert verify("m.h5", "--verify").verdicts == ["match"]


@each_keras
def test_state_is_fed_and_compared(verify, library, path):
    layers = library.layers
    x = library.Input(batch_shape=[2, 3, 4])
    y = layers.Bidirectional(layers.LSTM(3, stateful=True, return_sequences=True))(x)
    save(randomize(library.Model(x, layers.GRU(2, stateful=True)(y))), path)
    assert verify(path, "--verify").verdicts == ["match"] * 6


def test_inputs_stay_in_range_and_exercise_masks(verify):
    layers = keras.layers
    ids, steps = keras.Input([None], name="ids"), keras.Input([None, 3], name="steps")
    words = keras.Input([2], dtype="string", name="words")
    outputs = [
        layers.GRU(2)(layers.Embedding(5000, 2, mask_zero=True)(ids)),
        layers.GRU(2)(layers.Masking(-1.0)(steps)),
        layers.StringLookup(vocabulary=["ant", "bee"])(words),
    ]
    save(randomize(keras.Model([ids, steps, words], outputs)), "m.keras")
    assert verify("m.keras", "--verify", "--save-data", "data.npz").verdicts == ["match"] * 3
    data = np.load("data.npz")
    for sample in ("in/", "1/in/"):
        assert data[sample + "ids"].min() == 0
        assert 1000 < data[sample + "ids"].max() < 5000
        assert 0 < (data[sample + "steps"] == -1).all(-1).mean() < 1
        assert set(data[sample + "words"].flat) <= {"ant", "bee"}


def test_mixed_float16_gets_its_tolerance(verify):
    x = keras.Input([64])
    y = keras.layers.Dense(64, "tanh", dtype="mixed_float16")(x)
    y = keras.layers.Dense(8, dtype="mixed_float16")(y)
    save(randomize(keras.Model(x, keras.layers.Softmax(dtype="float32")(y))), "m.keras")
    assert verify("m.keras", "--verify", "--layers").verdicts == ["match"]


@pytest.mark.parametrize("version", ["3.3.3", "3.15.1"])
def test_masks_travel_as_in_the_keras_that_wrote_the_file(verify, version):
    layers = keras.layers
    ids = keras.Input([None], dtype="int32")
    x = layers.Embedding(9, 3, mask_zero=True)(ids)
    if version == "3.3.3":
        x = layers.Multiply()([x, layers.Embedding(9, 3, mask_zero=True)(ids)])
    y = layers.GRU(2)(layers.GRU(3, return_sequences=True)(x))
    save(randomize(keras.Model(ids, y)), "m.keras")
    older = as_version(shutil.copy("m.keras", "older.keras"), version)
    assert verify(older, "--verify").verdicts == ["match"]
    verify("m.keras", "--onnx", "older.onnx", exit_code=5)


def test_a_mismatch_names_a_change_of_keras_as_its_likely_cause(verify):
    x, mask = keras.Input([20, 2]), keras.Input([20, 2], dtype="bool")
    save(keras.Model([x, mask], keras.layers.Softmax()(x, mask=mask)), "m.keras")
    result = verify(as_version("m.keras", "3.9.2"), "--verify", exit_code=5)
    assert "softmax and attention treat masks otherwise" in result.stderr
    assert "pip install 'keras==3.9.*'" in result.stderr


@each_keras
def test_the_layers_of_applications_are_no_custom_code(verify, library, path):
    convnext = sys.modules[f"{library.__name__}.src.applications.convnext"]
    save(library.Sequential([library.Input([4]), convnext.LayerScale(0.5, 4, name="scale")]), path)
    assert "scale:0" in verify(path, "--verify", "--layers").layers


def test_the_encoded_features_of_a_feature_space(verify):
    """Keras joins them with a layer that is in no public module."""
    space = keras.utils.FeatureSpace({"id": "integer_hashed", "price": "float"})
    features = space.get_encoded_features()
    save(keras.Model(space.get_inputs(), keras.layers.Dense(2)(features)), "m.keras")
    assert verify("m.keras", "--verify").verdicts == ["match"]


def test_a_whole_feature_space_needs_expected_outputs(verify):
    space = keras.utils.FeatureSpace({"id": "integer_hashed", "price": "float"})
    model = keras.Sequential([space, keras.layers.Dense(2)])
    model({"id": np.int32([[1]]), "price": np.float32([[2]])})
    for each in (space, model):
        result = verify(save(each, "m.keras"), "--verify", exit_code=4)
        assert "a FeatureSpace is not compared as a whole" in result.stderr
