import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from benchmarking.weights import calibrated, with_lively_weights
from google.protobuf import text_format
from harness.converter import Model, assert_same, convert, inspect, refusal, run
from harness.graphs import floats, ints, v1
from tensorflow.core.protobuf import saved_model_pb2

X = floats(2, 3)
SPEC = tf.TensorSpec([None, 3], name="x")


class Affine(tf.Module):
    def __init__(self):
        # Names repeat, so only the object graph tells these two apart.
        self.gain = tf.Variable(floats(3, 600)[:, :3], name="same")
        self.shift = tf.Variable(floats(3, 3, seed=1), name="same")
        self.captured = tf.constant(floats(3))

    @tf.function
    def __call__(self, x):
        return x @ self.gain + x @ self.shift * self.captured

    @tf.function
    def heads(self, x, Zed):
        return {"b": self(x), "a": x - Zed, "Upper": -x}


def export(function, *specs, module=None, **options):
    module = module or tf.Module()
    tf.saved_model.save(
        module, "model", tf.function(function).get_concrete_function(*specs), **options
    )


@pytest.fixture
def affine():
    module = Affine()
    export(module.heads, SPEC, tf.TensorSpec([None, 3], name="Zed"), module=module)
    return module


@pytest.mark.parametrize("path", ["model", "model/", "model/saved_model.pb"])
def test_keys_keep_their_case_and_are_sorted(affine, path):
    assert run("convert", "--saved-model", path).returncode == 0
    model = Model("model.onnx")
    assert (list(model.inputs), list(model.outputs)) == (["Zed", "x"], ["Upper", "a", "b"])
    assert_same(model(X * 2, X), [-X, -X, affine(X)])


def test_keys_choose_order_and_reshape(affine):
    model = convert("model", "--inputs", "x[5,3]", "--outputs", "b,a")
    assert model.inputs == {"x": [5, 3], "Zed": ["Zed_dim0", 3]}
    assert list(model.outputs) == ["b", "a"]
    assert list(convert("model", "--outputs", "b").inputs) == ["x"]
    assert "Its outputs: Upper, a, b." in refusal(2, "model", "--outputs", "c")


def test_graph_names(affine):
    model = convert("model", "--use-graph-names")
    assert list(model.inputs) == ["serving_default_Zed:0", "serving_default_x:0"]
    assert list(model.outputs) == [f"StatefulPartitionedCall:{i}" for i in range(3)]


def test_numbers_in_keys_are_sorted_by_value():
    export(lambda x: [x + i for i in range(12)], SPEC)
    model = convert("model")
    assert list(model.outputs) == [f"output_{i}" for i in range(12)]
    assert "Python tf2onnx" in model.messages
    assert_same(model(X), [X + i for i in range(12)])


def test_a_key_on_both_sides():
    export(lambda x, y: {"x": x, "y": y + 1}, SPEC, tf.TensorSpec([3], name="y"))
    model = convert("model")
    assert list(model.outputs) == ["x", "y_out"]
    assert_same(model(X, X[0]), [X, X[0] + 1])


def test_choosing_a_signature():
    traces = {name: tf.function(op).get_concrete_function(SPEC)
              for name, op in {"up": lambda x: x + 1, "down": lambda x: x - 1}.items()}  # fmt: skip
    tf.saved_model.save(tf.Module(), "model", traces)
    assert "--signature_def: down, up" in refusal(2, "model")
    assert_same(convert("model", "--signature_def", "down")(X), [X - 1])
    found = inspect("model")
    assert [signature["name"] for signature in found["signatures"]] == ["down", "up"]
    assert (found["tag_sets"], found["signature"]) == (["serve"], None)
    tf.saved_model.save(tf.Module(), "single", {"up": traces["up"]})
    assert_same(convert("single")(X), [X + 1])


@pytest.mark.parametrize("which", ["0", "__call__", "__call__:0"])
def test_a_concrete_function_without_a_signature(which):
    module = Affine()
    module.__call__.get_concrete_function(SPEC)
    tf.saved_model.save(module, "model", signatures={})
    assert "using --concrete_function __call__:0" in convert("model").messages
    model = convert("model", "--concrete_function", which)
    assert (list(model.inputs), list(model.outputs)) == (["x"], ["output_0"])
    assert_same(model(X), [module(X)])


@pytest.mark.parametrize(
    "options",
    [
        {"experimental_skip_saver": True},
        {"experimental_sharding_callback": tf.train.experimental.MaxShardSizePolicy(20)},
    ],
)
def test_without_a_saver_and_with_sliced_variables(options):
    module = Affine()
    export(module.__call__, SPEC, module=module, options=tf.saved_model.SaveOptions(**options))
    assert_same(convert("model")(X), [module(X)])


def test_string_variables_and_embeddings():
    module = tf.Module()
    module.words = tf.Variable(["zero", "", "two" * 100])
    module.rows = tf.Variable(floats(3, 2))

    def lookup(i):
        return [
            tf.gather(module.words, i),
            tf.gather(module.rows, i),
            module.rows.gather_nd(i[:, None]),
        ]

    export(lookup, tf.TensorSpec([None], tf.int32), module=module)
    assert_same(convert("model")(ints([2, 0])), [y.numpy() for y in lookup(ints([2, 0]))])


@pytest.mark.parametrize("as_text", [False, True])
def test_tensorflow_1_with_tags(as_text):
    builder = v1.saved_model.Builder("model")
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        y = x * v1.get_variable("w", initializer=floats(3), use_resource=False)
        session.run(v1.global_variables_initializer())
        for tags, result in {("train",): y, ("serve", "gpu"): -y}.items():
            signatures = {
                "predict": v1.saved_model.predict_signature_def({"in": x}, {"out": result})
            }
            if "train" in tags:
                builder.add_meta_graph_and_variables(
                    session, tags, signatures, strip_default_attrs=True
                )
            else:
                builder.add_meta_graph(tags, signatures)
    builder.save(as_text)
    assert "--tag: 'train', 'gpu,serve'" in refusal(2, "model")
    assert_same(convert("model", "--tag", "serve,gpu")(X), [-X * floats(3)])
    assert_same(convert("model", "--tag", "train")(X), [X * floats(3)])


def test_all_that_tensorflow_2_saves_can_be_text(affine):
    binary = Path("model/saved_model.pb")
    saved = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    binary.with_suffix(".pbtxt").write_text(text_format.MessageToString(saved))
    binary.unlink()
    assert_same(convert("model", "--outputs", "b")(X), [affine(X)])


def test_the_init_op_runs_after_restoring():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        gain = v1.Variable(floats(3))
        shift = v1.Variable(tf.ones([3]) * 7, collections=[v1.GraphKeys.LOCAL_VARIABLES])
        session.run(v1.global_variables_initializer())
        init = tf.group(v1.local_variables_initializer(), gain.assign([1, 2, 3]))
        v1.saved_model.simple_save(session, "model", {"x": x}, {"y": x * gain + shift}, init)
    assert_same(convert("model")(X), [X * np.float32([1, 2, 3]) + 7])


def test_missing_parts_are_named(affine):
    shutil.rmtree("model/variables")
    assert "model/variables/variables.index is missing" in refusal(3, "model")
    assert_same(convert("model", "--outputs", "Upper")(X), [-X])
    assert "did you mean ./model?" in refusal(3, "--saved-model", ".")


def small_network(library):
    layers = library.layers
    return with_lively_weights(library.Sequential([
        library.Input([8, 8, 3]), layers.SeparableConv2D(4, 3), layers.BatchNormalization(),
        layers.Dropout(0.5), layers.LayerNormalization(), layers.Flatten(), layers.Dense(5),
    ]))  # fmt: skip


SAVERS = {
    "Keras 2": (tf_keras, lambda network: network.save("model")),
    "Keras 3 export": (keras, lambda network: network.export("model", verbose=False)),
    "Keras 3 saved_model.save": (keras, lambda network: tf.saved_model.save(network, "model")),
}


@pytest.mark.parametrize("how", SAVERS)
def test_keras(how):
    library, save = SAVERS[how]
    network = small_network(library)
    save(network)
    model = convert("model")
    assert "warning" not in model.messages
    images = floats(2, 8, 8, 3)
    assert_same(model(images), [network(images, training=False)])


@pytest.mark.parametrize(
    "name", ["ResNet50", "MobileNetV3Large", "EfficientNetB0", "DenseNet121", "ConvNeXtTiny"]
)
def test_keras_3_applications(name):
    keras.utils.set_random_seed(0)
    network = getattr(keras.applications, name)(
        weights=None, input_shape=(64, 64, 3), classifier_activation=None
    )
    with_lively_weights(network)
    if name == "EfficientNetB0":
        # Its gates halve the signal in every block. The others do without, as a calibrated random
        # network magnifies rounding errors.
        calibrated(network, np.abs(floats(8, 64, 64, 3)) * 60)
    network.export("model", verbose=False)
    images = np.abs(floats(2, 64, 64, 3)) * 60
    (expected,) = (
        tf.saved_model.load("model").signatures["serving_default"](tf.constant(images)).values()
    )
    assert not np.allclose(expected[0], expected[1], rtol=1e-3), "the signal has died"
    assert_same(convert("model")(images), [expected])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("net.h5", "name it with --keras"),
        ("net.keras", "name it with --keras"),
        ("net.tflite", "TFLite"),
        ("net.onnx", "already an ONNX"),
    ],
)
def test_other_model_formats_are_recognised(name, words):
    network = keras.Sequential([keras.Input([3]), keras.layers.Dense(2)])
    network.export("model", verbose=False)
    if name == "net.tflite":
        Path(name).write_bytes(tf.lite.TFLiteConverter.from_saved_model("model").convert())
    elif name == "net.onnx":
        shutil.copy(convert("model").path, name)
    else:
        network.save(name)
    for flag in ("--saved-model", "--checkpoint"):
        assert words in refusal(3, flag, name)
    if name == "net.onnx":
        assert words in refusal(3, name)
