"""From a model's config to the graph: ports, inner models, shared layers, cuts and Python code."""

import json
from pathlib import Path

import keras
import numpy as np
import pytest
import tf_keras
from harness.converter import assert_same, convert, inspect, refusal, run
from harness.graphs import floats
from harness.keras_cases import predict, randomize, save
from harness.keras_edits import edit_config

X = floats(3, 4)
each_container = pytest.mark.parametrize("path", ["model.keras", "model.h5"])
each_keras = pytest.mark.parametrize("k", [keras, tf_keras], ids=["keras3", "keras2"])


def converted_like(model, path, *arrays):
    converted = convert(save(randomize(model), path))
    assert_same(converted(*arrays), predict(model, arrays))
    return converted


def dense_chain(k):
    x = k.Input([4], name="x")
    return k.Model(x, k.layers.Dense(2, name="second")(k.layers.Dense(3, name="first")(x)))


@each_keras
@each_container
def test_inner_models_are_shared_and_partly_frozen(k, path):
    def normalized():
        return [k.layers.Dense(4), k.layers.BatchNormalization()]

    innermost = k.Sequential([k.Input([4]), *normalized(), *normalized()])
    innermost.layers[0].trainable = False
    frozen = k.Sequential(normalized())
    a, b = k.Input([4]), k.Input([4])
    inner = k.Model([a, b], [innermost(frozen(a)), k.layers.Dense(4)(innermost(b))], name="inner")
    frozen.trainable = False
    x = k.Input([4], name="x")
    twice = k.layers.Dense(4, name="twice")
    model = k.Model(x, [*inner(inner([x, twice(twice(x))])), twice(x)])
    assert list(converted_like(model, path, X).outputs) == ["inner", "inner_1", "twice"]


@each_keras
@each_container
def test_a_layer_may_belong_to_two_models(k, path):
    both = k.layers.Dense(4)
    inner = k.Sequential([k.Input([4]), both, k.layers.Dense(4)])
    x = k.Input([4])
    converted_like(k.Model(x, k.layers.Dense(4)(inner(both(x)))), path, X)


@each_keras
@each_container
def test_dicts_of_ports_are_in_the_order_of_their_keys(k, path):
    inputs = {"b": k.Input([4], name="b"), "a": k.Input([2], name="a")}
    outputs = {
        "z": k.layers.Dense(1, name="one")(inputs["a"]),
        "y": k.layers.Dense(2, name="two")(inputs["b"]),
    }
    converted = converted_like(k.Model(inputs, outputs), path, X[:, :2], X)
    assert (list(converted.inputs), list(converted.outputs)) == (["a", "b"], ["two", "one"])


@each_keras
@each_container
def test_an_inner_model_takes_a_dict_by_the_names_of_its_inputs(k, path):
    b, a = k.Input([4], name="b"), k.Input([4], name="a")
    inner = k.Model([b, a], k.layers.Subtract()([b, a]))
    x = k.Input([4])
    converted_like(k.Model(x, inner({"a": x, "b": k.layers.Dense(4)(x)})), path, X)


@each_keras
@pytest.mark.parametrize("states_freezing", [True, False])
def test_a_layer_may_be_thawed_inside_a_frozen_model(k, states_freezing):
    def block(x):
        return k.layers.Dense(4)(k.layers.Dense(4)(x))

    x, y, z = (k.Input([4]) for _ in range(3))
    frozen = k.Model(x, block(x))
    frozen.trainable = False
    frozen.layers[2].trainable = True
    model = randomize(k.Model(z, k.Model(y, block(frozen(y)))(z)))

    def as_before_keras_2_12(config):
        del config["config"]["layers"][1]["config"]["layers"][1]["config"]["trainable"]

    edit_config(save(model, "model.h5"), id if states_freezing else as_before_keras_2_12)
    assert_same(convert("model.h5")(X), predict(model, [X]))


def test_a_layer_that_is_made_frozen_may_hold_weights_that_are_not():
    x = keras.Input([2, 2])
    attended = keras.layers.MultiHeadAttention(1, 2, trainable=False)(x, x)
    inner = keras.Model(x, keras.layers.MultiHeadAttention(1, 2)(attended, attended))
    y = keras.Input([2, 2])
    converted_like(keras.Model(y, inner(y)), "model.h5", X.reshape(3, 2, 2))


def test_a_layer_that_two_wrappers_share_is_stored_once():
    x, both = keras.Input([2, 2]), keras.layers.Dense(2)
    results = [
        keras.layers.TimeDistributed(each)(x) for each in (both, both, keras.layers.Dense(2))
    ]
    converted_like(keras.Model(x, results), "model.keras", X.reshape(3, 2, 2))


def test_a_sequential_may_start_with_a_model_of_two_inputs():
    a, b = keras.Input([4], name="a"), keras.Input([4], name="b")
    model = keras.Sequential([keras.Model([a, b], a - b), keras.layers.Dense(2)])
    expected = model([X, X * X]).numpy()
    assert_same(convert(save(model, "model.keras"))(X, X * X), [expected])


def test_a_model_is_cut_at_an_inner_model_and_after_a_refused_layer():
    words = keras.Input([], dtype="string", name="words")
    ids = keras.layers.Hashing(5, name="ids")(words)
    inner = keras.Sequential([keras.layers.Embedding(5, 3), keras.layers.Dense(2)], name="inner")
    save(randomize(keras.Model(words, keras.layers.ReLU()(inner(ids)))), "model.keras")
    part = convert("model.keras", "--inputs", "ids", "--outputs", "inner")
    assert_same(part(np.arange(5)), [inner(np.arange(5)).numpy()])


@each_keras
def test_an_inner_model_casts_its_input_and_fits_its_rank(k):
    inner = k.Sequential([k.Input([4, 1]), k.layers.Dense(2)])
    x = k.Input([4], dtype="int32")
    y = inner(k.layers.Reshape([4, 1])(x) if k is keras else x)
    converted_like(k.Model(x, y), "model.h5", np.arange(8, dtype=np.int32).reshape(2, 4))


@each_container
def test_a_sequential_of_keras_2_takes_its_input_from_the_first_layer(path):
    def without_input_layer(config):
        del config["config"]["layers"][0]

    model = tf_keras.Sequential(
        [tf_keras.layers.Masking(input_shape=[2, 2], name="mask"), tf_keras.layers.GRU(2)]
    )
    edit_config(save(randomize(model), path), without_input_layer)
    converted = convert(path)
    assert list(converted.inputs) == ["mask_input"]
    assert_same(converted(X.reshape(3, 2, 2)), predict(model, [X.reshape(3, 2, 2)]))


def test_a_pipeline_runs_its_layers():
    steps = keras.layers.Pipeline([keras.layers.Rescaling(2.0), keras.layers.Normalization()])
    steps.layers[1].adapt(X)
    x = keras.Input([4])
    model = keras.Model(x, steps(x))
    assert_same(convert(save(model, "model.keras"))(X), predict(model, [X]))


@each_keras
def test_a_model_is_cut_at_the_names_of_its_layers(k):
    model = randomize(dense_chain(k))
    save(model, "model.h5")
    (hidden,) = convert("model.h5", "--outputs", "first")(X)
    rest = convert("model.h5", "--inputs", "first")
    assert rest.inputs["first:0"][1] == 3
    assert_same(rest(hidden), predict(model, [X]))


def test_inspect_counts_layers_and_gives_a_command():
    found = inspect(save(dense_chain(keras), "model.keras"))
    assert found["format"] == "Keras"
    assert (found["op_counts"], found["parameter_count"]) == ({"Dense": 2}, 23)
    assert "--keras model.keras" in found["convert_command"]


def test_a_patch_changes_a_setting():
    model = randomize(dense_chain(keras))
    Path("patch.json").write_text(
        json.dumps(
            {
                "format_version": 1,
                "patches": [{"node": "second", "attributes": {"activation": "relu"}}],
            }
        )
    )
    converted = convert(save(model, "model.keras"), "--patch", "patch.json")
    assert_same(converted(X), [np.maximum(predict(model, [X])[0], 0)])


@each_container
def test_an_unknown_setting_is_refused_unless_it_is_none(path):
    def adding(value):
        return lambda config: config["config"]["layers"][1]["config"].update(gain=value)

    edit_config(save(dense_chain(keras), path), adding(None))
    convert(path)
    edit_config(path, adding(2))
    assert "Dense: its setting 'gain' is unknown" in refusal(4, path)


def test_weights_that_do_not_fit_the_config_are_refused():
    def widening(config):
        config["config"]["layers"][2]["config"]["units"] = 5

    edit_config(save(dense_chain(keras), "model.keras"), widening)
    assert "has the shape [3,2], but must have [3,5]" in refusal(3, "model.keras")


def test_a_cycle_of_layers_is_refused():
    def closing(config):
        config["config"]["layers"][1]["inbound_nodes"][0][0][0] = "second"

    edit_config(save(dense_chain(tf_keras), "model.h5"), closing)
    assert "depends on its own result" in refusal(3, "model.h5")


def test_models_that_double_at_each_level_are_refused():
    def doubling(config):
        for _ in range(40):
            calls = [[["x", 0, 0, {}]], [["inner", 1, 0, {}]]]
            layers = [
                config["config"]["layers"][0],
                {**config, "name": "inner", "inbound_nodes": calls},
            ]
            config["config"] = {
                **config["config"],
                "layers": layers,
                "output_layers": [["inner", 2, 0]],
            }

    x = tf_keras.Input([4], name="x")
    edit_config(save(tf_keras.Model(x, tf_keras.layers.ReLU()(x)), "model.h5"), doubling)
    assert "more than 200000 calls of layers" in refusal(4, "model.h5")


@each_keras
def test_a_layer_that_is_held_in_training_needs_inference_mode(k):
    x = k.Input([4])
    inner = k.Sequential([k.layers.Dropout(0.5)])
    model = k.Model(x, inner(x, training=True))
    assert not np.array_equal(predict(model, [X])[0], X)
    assert "use --inference-mode" in refusal(4, save(model, "model.keras"))
    assert_same(convert("model.keras", "--inference-mode")(X), [X])


def with_code(k, kind):
    class Attention(k.layers.Layer):
        def call(self, x):
            return 2 * x

    class Dense(k.layers.Dense):
        def call(self, x):
            return 2 * super().call(x)

    def doubled(x):
        return 2 * x

    return {
        "lambda": lambda: k.layers.Lambda(lambda x: 2 * x, name="coded"),
        "layer": lambda: Attention(name="coded"),
        "subclass": lambda: k.saving.register_keras_serializable("mine")(Dense)(3, name="coded"),
        "activation": lambda: k.layers.Activation(doubled, name="coded"),
    }[kind]()


@each_keras
@each_container
@pytest.mark.parametrize("kind", ["lambda", "layer", "subclass", "activation"])
def test_python_code_is_refused_by_name_and_can_be_cut_off(k, path, kind):
    x = k.Input([4], name="x")
    last = k.layers.Dense(2, name="last")
    with k.saving.custom_object_scope({}):
        model = randomize(k.Model(x, last(with_code(k, kind)(k.layers.Dense(3, name="first")(x)))))
        save(model, path)
    k.saving.get_custom_objects().clear()
    message = run("convert", path).stderr
    for part in (
        "coded",
        "Python code is not run",
        "model.export(",
        "--run-keras-code",
        "--outputs",
    ):
        assert part in message
    rest = convert(path, "--inputs", "coded[batch,3]")
    assert_same(rest(X[:, :3]), [last(X[:, :3]).numpy()])


@each_keras
def test_a_subclassed_model_is_refused(k):
    class Doubler(k.Model):
        def call(self, x):
            return 2 * x

    model = Doubler()
    model(X)
    message = run("convert", save(model, "model.keras")).stderr
    assert "Doubler is a subclassed model" in message and "--run-keras-code" in message
