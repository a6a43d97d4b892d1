"""The frozen graph of a Keras model computes in TensorFlow what Keras does."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from harness.converter import assert_same, convert, run
from harness.graphs import floats
from harness.keras_cases import predict, randomize, save


def results_of(path, feeds, fetches):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(Path(path).read_bytes()), name="")
        return session.run(fetches, feeds)


def test_a_frozen_model_computes_the_same_and_converts():
    layers = keras.layers
    image, ids = (
        keras.Input([8, 8, 3], name="image"),
        keras.Input([None], dtype="int32", name="ids"),
    )
    x = layers.BatchNormalization()(layers.Conv2D(4, 3, padding="same", activation="gelu")(image))
    x = layers.GlobalAveragePooling2D(name="pooled")(layers.MaxPooling2D()(x))
    text = layers.Embedding(9, 4, mask_zero=True)(ids)
    text = layers.LayerNormalization()(layers.MultiHeadAttention(2, 2)(text, text))
    text = layers.Bidirectional(layers.LSTM(3), name="read")(text)
    model = randomize(keras.Model([image, ids], [x, text]))
    arrays = [floats(2, 8, 8, 3), np.array([[3, 0, 8, 1], [2, 5, 0, 0]], np.int32)]
    expected = predict(model, arrays)

    assert run("freeze", save(model, "m.keras")).returncode == 0
    convert("m.keras", "--output_frozen_graph", "beside.pb", "--inputs-as-nchw", "image")
    for path in ("m.frozen.pb", "beside.pb"):
        feeds = dict(zip(["image:0", "ids:0"], arrays))
        assert_same(results_of(path, feeds, ["pooled:0", "read:0"]), expected)
    again = convert("m.frozen.pb", "--inputs", "image:0,ids:0", "--outputs", "pooled:0,read:0")
    assert_same(again(*arrays), expected)


def test_state_becomes_ports_of_the_frozen_graph():
    x = keras.Input(batch_shape=[1, 2, 3], name="x")
    gru = keras.layers.GRU(4, recurrent_activation="hard_sigmoid", stateful=True, name="y")
    model = randomize(keras.Model(x, gru(x)))
    assert run("freeze", save(model, "m.keras")).returncode == 0
    ((name, state),) = np.load("m.frozen.pb.state.npz").items()
    for seed in range(2):
        steps = floats(1, 2, 3, seed=seed)
        fetches = ["y:0", name.replace(":0", "_next:0")]
        y, state = results_of("m.frozen.pb", {"x:0": steps, name: state}, fetches)
        assert_same([y], predict(model, [steps]))


def test_a_layer_without_tensorflow_ops_is_named():
    x = keras.Input([1], dtype="string")
    save(keras.Model(x, keras.layers.StringLookup(vocabulary=["a"], name="index")(x)), "m.keras")
    result = run("freeze", "m.keras")
    assert result.returncode == 4
    assert "m.keras can't be frozen" in result.stderr
    assert "index" in result.stderr
    assert not Path("m.frozen.pb").exists()
