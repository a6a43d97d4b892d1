"""A file means what it meant to the Keras that wrote it.

Where an installed Keras has the old behaviour, it is the judge, and the file gets an older version.
"""

import json
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.converter import assert_same, convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import predict, randomize, save
from harness.keras_edits import edit_config

IDS, OTHER_IDS = ints([[3, 1, 0, 0], [0, 2, 0, 5]]), ints([[1, 0, 2, 0], [4, 2, 0, 0]])
SEQUENCE, IMAGE = floats(2, 5, 3), floats(2, 5, 6, 3)


def stating(version, path="model.h5", **attributes):
    with h5py.File(path, "r+") as file:
        for group in (file, file["model_weights"]):
            group.attrs.update(keras_version=version, **attributes)
    return path


def mean_of(k, combine):
    ids = [k.Input([4], dtype="int32", name=name) for name in "ab"]
    embedded = [k.layers.Embedding(6, 3, mask_zero=True)(x) for x in ids]
    return k.Model(ids, [k.layers.GlobalAveragePooling1D()(combine(k, *embedded)), embedded[1]])


def twins(combine):
    """The same model in Keras 3, saved, and in Keras 2."""
    new, old = randomize(mean_of(keras, combine)), mean_of(tf_keras, combine)
    old.set_weights(new.get_weights())
    save(new, "model.h5")
    return new, old


def test_recurrent_layers_pass_their_mask_on_before_keras_3_16():
    new, old = twins(lambda k, x, y: k.layers.GRU(3, return_sequences=True)(x))
    expected = predict(old, [IDS, OTHER_IDS])
    assert not np.allclose(expected[0], predict(new, [IDS, OTHER_IDS])[0])
    assert_same(convert(stating("3.15.0"))(IDS, OTHER_IDS), expected)


def test_merges_drop_their_masks_before_keras_3_4():
    new, _ = twins(lambda k, x, y: k.layers.Multiply()([x, y]))
    first, second = new.get_weights()
    assert_same(
        convert(stating("3.3.3"))(IDS, OTHER_IDS)[:1], [(first[IDS] * second[OTHER_IDS]).mean(1)]
    )


@pytest.mark.parametrize(("k", "none"), [(keras, [None, None]), (tf_keras, None)])
def test_a_mask_that_is_given_as_none_hides_the_one_that_travels(k, none):
    model = randomize(mean_of(k, lambda k, x, y: k.layers.Attention()([x, y], mask=none)))
    assert_same(convert(save(model, "model.h5"))(IDS, OTHER_IDS), predict(model, [IDS, OTHER_IDS]))


def test_a_masked_softmax_keeps_rows_without_a_step_before_keras_3_10():
    x, mask = keras.Input([4]), keras.Input([4], dtype="bool")
    save(keras.Model([x, mask], keras.layers.Softmax()(x, mask=mask)), "model.h5")
    arrays = floats(2, 4), np.array([[1, 0, 1, 0], [0, 0, 0, 0]], bool)
    assert_same(convert(stating("3.9.0"))(*arrays), [tf_keras.layers.Softmax()(*arrays).numpy()])


def test_a_mask_that_depends_on_an_unstated_version_is_refused():
    model = randomize(mean_of(keras, lambda k, x, y: k.layers.Add()([x, y])))
    model.save_weights("model.weights.h5")
    config = json.loads(model.to_json())
    Path("model.json").write_text(json.dumps(config))
    arguments = "model.json", "--weights", "model.weights.h5"
    assert 'add "keras_version"' in refusal(4, *arguments)
    Path("model.json").write_text(json.dumps({**config, "keras_version": keras.__version__}))
    assert_same(convert(*arguments)(IDS, OTHER_IDS), predict(model, [IDS, OTHER_IDS]))


def one_layer(layer, array):
    return randomize(tf_keras.Sequential([tf_keras.Input(array.shape[1:]), layer]))


def test_bilinear_upsampling_follows_the_package():
    save(
        one_layer(tf_keras.layers.UpSampling2D(interpolation="bilinear", name="up"), IMAGE),
        "model.h5",
    )
    from_corners = [tf.compat.v1.image.resize_bilinear(IMAGE, [10, 12]).numpy()]
    assert_same(convert(stating("2.2.4"))(IMAGE), from_corners)
    assert "pixel_centers" in refusal(4, stating("2.2.4-tf"))
    patch = {
        "format_version": 1,
        "patches": [{"node": "up", "attributes": {"pixel_centers": "corner"}}],
    }
    Path("patch.json").write_text(json.dumps(patch))
    assert_same(convert("model.h5", "--patch", "patch.json")(IMAGE), from_corners)


def test_kernels_from_theano_are_flipped():
    model = one_layer(tf_keras.layers.Conv2D(2, (3, 2)), IMAGE)
    save(model, "model.h5")
    kernel, bias = model.get_weights()
    model.set_weights([kernel[::-1, ::-1], bias])
    assert_same(convert(stating("2.1.6", backend="theano"))(IMAGE), predict(model, [IMAGE]))
    save(one_layer(tf_keras.layers.Conv2D(2, 2, padding="same"), IMAGE), "model.h5")
    assert "places its windows otherwise" in refusal(4, stating("2.1.6", backend="theano"))


def replace_layer(layer_class, config, weights):
    """Makes model.h5 a Sequential of this one layer, as early releases wrote it."""

    def as_list(model):
        model["config"] = [{"class_name": layer_class, "config": {"name": "only", **config}}]

    edit_config("model.h5", as_list)
    with h5py.File("model.h5", "r+") as file:
        del file["model_weights/only"]
        group = file.create_group("model_weights/only")
        group.attrs["weight_names"] = [f"only_{i}:0" for i in range(len(weights))]
        for name, weight in zip(group.attrs["weight_names"], weights):
            group[name] = weight


@pytest.mark.parametrize(("kind", "order"), [("LSTM", (0, 2, 1, 3)), ("GRU", (0, 1, 2))])
def test_keras_1_has_three_weights_for_each_gate(kind, order):
    options = {"reset_after": False} if kind == "GRU" else {}
    layer = getattr(tf_keras.layers, kind)(
        2, recurrent_activation="hard_sigmoid", name="only", **options
    )
    model = one_layer(layer, SEQUENCE)
    save(model, "model.h5")
    parts = [np.split(weight, len(order), -1) for weight in model.get_weights()]
    config = {
        "output_dim": 2,
        "activation": "tanh",
        "inner_activation": "hard_sigmoid",
        "batch_input_shape": [None, 5, 3],
    }
    replace_layer(kind, config, [part[gate] for gate in order for part in parts])
    assert_same(convert(stating("1.2.2"))(SEQUENCE), predict(model, [SEQUENCE]))


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_the_cudnn_layers_have_their_own_layout_of_weights(kind):
    gates = 4 if kind == "LSTM" else 3
    save(one_layer(getattr(tf_keras.layers, kind)(2, name="only"), SEQUENCE), "model.h5")
    weights = [floats(3, 2 * gates), floats(2, 2 * gates, seed=1), floats(4 * gates, seed=2)]
    replace_layer(f"CuDNN{kind}", {"units": 2, "batch_input_shape": [None, 5, 3]}, weights)
    # Keras 2 loads such weights into its plain layers.
    model = one_layer(getattr(tf_keras.layers, kind)(2, name="only"), SEQUENCE)
    model.load_weights("model.h5")
    assert_same(convert(stating("2.2.4"))(SEQUENCE), predict(model, [SEQUENCE]))
