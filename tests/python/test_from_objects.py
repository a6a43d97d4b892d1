"""from_keras, from_function, from_graph_def and --keras. The names are Python tf2onnx 1.17's."""

import zipfile
from pathlib import Path

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
import tf2onnx_cpp
import tf_keras
from harness.converter import Model, assert_same
from harness.graphs import Frozen, floats
from tf2onnx_cpp.convert import from_function, from_graph_def, from_keras

each_keras = pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras3", "keras2"])


def loaded(result):
    proto, storage = result
    assert storage is None
    onnx.save(proto, "returned.onnx")
    return Model("returned.onnx")


def arrays_of(results):
    return [np.asarray(each) for each in tf.nest.flatten(results)]


def two_by_two(library):
    first, second = library.Input([3], name="Z_in"), library.Input([5], name="a")
    hidden = library.layers.Dropout(0.5)(library.layers.BatchNormalization()(first))
    dense = library.layers.Dense
    outputs = [dense(2, name="z")(hidden), dense(4, name="b")(second)]
    return library.Model([first, second], outputs), [floats(2, 3), floats(2, 5)]


@each_keras
def test_keras_names_and_order_are_kept(library):
    network, arrays = two_by_two(library)
    model = loaded(tf2onnx_cpp.convert.from_keras(network, opset=13, output_path="out.onnx"))
    assert (list(model.inputs), list(model.outputs), model.opset) == (["Z_in", "a"], ["z", "b"], 13)
    assert_same(model(*arrays), arrays_of(network(arrays)))
    assert Model("out.onnx").proto == model.proto


@each_keras
def test_a_sequential_model_with_a_signature(library):
    layers = [library.Input([None, None, 3]), library.layers.Conv2D(4, 3, name="last")]
    network, image = library.Sequential(layers), floats(1, 8, 6, 3)
    model = loaded(
        from_keras(
            network,
            [tf.TensorSpec([None, None, None, 3], name="image")],
            inputs_as_nchw=["image:0"],
            shape_override={"image": [None, 8, 6, 3]},
        )
    )
    assert (model.inputs["image"][1:], list(model.outputs)) == ([3, 8, 6], ["last"])
    assert_same(model(image.transpose(0, 3, 1, 2)), arrays_of(network(image)))


@each_keras
def test_dicts_and_a_vocabulary(library):
    word = library.Input([1], dtype="string", name="word")
    number = library.Input([1], name="number")
    index = library.layers.StringLookup(vocabulary=["a", "b"], name="index")(word)
    outputs = {"index": index, "scaled": library.layers.Dense(2, name="scaled")(number)}
    network = library.Model({"word": word, "number": number}, outputs)
    feeds = {"number": floats(3, 1), "word": np.array([["b"], ["x"], ["a"]], object)}
    model = loaded(from_keras(network))
    assert (list(model.inputs), list(model.outputs)) == (list(feeds), list(outputs))
    assert_same(
        model(*feeds.values()), arrays_of(network(tf.nest.map_structure(tf.constant, feeds)))
    )


@each_keras
def test_a_subclassed_model_needs_a_signature(library):
    class Halves(library.Model):
        def call(self, x):
            return x / 2, x - x / 2

    with pytest.raises(tf2onnx_cpp.UsageError, match="input_signature"):
        from_keras(Halves())
    model = loaded(from_keras(Halves(), [floats(2, 3)]))
    assert list(model.outputs) == ["output_1", "output_2"]
    assert_same(model(floats(2, 3)), arrays_of(Halves()(floats(2, 3))))


def test_a_function_with_a_variable_and_a_python_argument():
    weight = tf.Variable(floats(3))
    function = tf.function(lambda x, power, y: (x * weight, None, y**power))
    model = loaded(from_function(function, [tf.TensorSpec([None, 3], name="Q/r"), 2, floats(4)]))
    assert (list(model.inputs), list(model.outputs)) == (
        ["Q/r", "y"],
        ["Identity:0", "Identity_1:0"],
    )
    first, _, second = function(floats(2, 3), 2, floats(4))
    assert_same(model(floats(2, 3), floats(4)), arrays_of([first, second]))


def test_a_function_with_its_own_signature_a_table_and_a_dict():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [4, 5]), -1)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def function(words):
        return {"twice": table[words] * 2, "found": table[words]}

    model, words = loaded(from_function(function)), np.array(["b", "c"], object)
    assert list(model.outputs) == ["found", "twice"]
    assert_same(model(words), arrays_of(function(words)))


@pytest.mark.parametrize("options", [{}, {"large_model": True, "output_path": "archive"}])
def test_state_comes_with_its_first_values(options):
    total = tf.Variable(floats(3), name="total")
    function = tf.function(lambda x: total.assign_add(x) * 2)
    proto, _ = from_function(function, [floats(3)], **options)
    assert len(from_function(function, [floats(3)], reset_state=True)[0].graph.input) == 1
    (state,) = tf2onnx_cpp.first_state(options.get("output_path", proto)).values()
    model = loaded((proto, None))
    for x in floats(2, 3):
        y, state = model(x, state)
        assert_same([y], arrays_of(function(x)))


def test_first_values_are_found_or_their_lack_is_named():
    total = tf.Variable(floats(3), name="total")
    function = tf.function(lambda x: total.assign_add(x) * 2)
    proto, _ = from_function(function, [floats(3)], output_path="written.onnx")
    onnx.save(proto, "saved.onnx")
    assert_same(list(tf2onnx_cpp.first_state("saved.onnx").values()), [floats(3)])
    with pytest.raises(tf2onnx_cpp.InvalidInputError, match="no first values for total"):
        tf2onnx_cpp.first_state(onnx.load("written.onnx"))
    from_function(function, [floats(3)], output_path="written.onnx", reset_state=True)
    assert tf2onnx_cpp.first_state("written.onnx") == {}


def test_float64_may_be_computed_in_float32():
    function, x = tf.function(tf.atan), floats(3).astype(np.float64)
    with pytest.raises(tf2onnx_cpp.UnsupportedError):
        from_function(function, [x], opset=7)
    with pytest.warns(tf2onnx_cpp.ConversionWarning):
        model = loaded(from_function(function, [x], opset=7, allow_float32=True))
    np.testing.assert_allclose(model(x)[0], np.arctan(x), 1e-6)


def test_an_archive_replaces_no_other_file():
    Path("notes").write_text("mine")
    with pytest.raises(tf2onnx_cpp.UsageError, match="not an ONNX model"):
        from_function(tf.function(tf.abs), [floats(2)], large_model=True, output_path="notes")
    assert Path("notes").read_text() == "mine"


def test_a_graph_def_with_new_names():
    graph = Frozen(lambda x, y: (x + y, x * y), floats(2), floats(2, seed=1))
    renamed = {"x1:0": "second", "y0:0": "sum"}
    result = from_graph_def(
        graph.graph.as_graph_def(), "net", graph.inputs, graph.outputs, tensors_to_rename=renamed
    )
    model = loaded(result)
    assert (list(model.inputs), list(model.outputs)) == (["x0:0", "second"], ["sum", "y1:0"])
    assert_same(model(*graph.arrays), graph.expected())


def test_a_large_model_comes_with_its_storage():
    weight = floats(64, 64)
    function = tf.function(lambda x: x @ weight)
    proto, storage = from_function(function, [floats(1, 64)], large_model=True, output_path="a.zip")
    (location,) = (e.value for t in proto.graph.initializer for e in t.external_data)
    assert storage.name_to_tensor_data == {location: weight.tobytes()}
    zipfile.ZipFile("a.zip").extractall()
    assert_same(Model("__MODEL_PROTO.onnx")(floats(1, 64)), arrays_of(function(floats(1, 64))))


def test_custom_ops_and_their_opsets():
    function, signature = tf.function(lambda x: tf.raw_ops.IgammaGradA(a=x, x=x)), [floats(3, 3)]
    with pytest.raises(tf2onnx_cpp.UnsupportedError) as raised:
        from_function(function, signature, output_path="out.onnx")
    assert raised.value.report["unsupported_ops"][0]["op"] == "IgammaGradA"
    assert not Path("out.onnx").exists()
    opset = onnx.helper.make_opsetid("mine", 3)
    for extra in ([opset], ["mine:3"], "mine:3"):
        proto, _ = from_function(
            function, signature, custom_ops={"IgammaGradA": "mine"}, extra_opset=extra
        )
        assert opset in proto.opset_import


def test_an_argument_that_can_not_apply_says_so():
    function, signature = tf.function(tf.abs), [floats(2)]
    with pytest.warns(tf2onnx_cpp.ConversionWarning, match="rs6 has no effect"):
        from_function(function, signature, target=["rs6"])
    with pytest.warns(tf2onnx_cpp.ConversionWarning, match="optimizers has no effect") as caught:
        from_keras(two_by_two(keras)[0], optimizers={"other": None})
    assert caught[0].filename == __file__
    for argument in ("custom_op_handlers", "custom_rewriter", "inputs_as_nchw"):
        with pytest.raises(tf2onnx_cpp.UsageError, match=argument):
            from_function(function, signature, **{argument: ["other"]})


@pytest.mark.parametrize(
    ("library", "name"), [(keras, "net.keras"), (tf_keras, "net.h5"), (tf_keras, "net.keras")]
)
def test_the_command_reads_keras_files(library, name, module):
    network, arrays = two_by_two(library)
    network.save(name)
    result = module("tf2onnx_cpp.convert", "--keras", name, "--opset", 12)
    assert result.returncode == 0, result.stderr
    model = Model("net.onnx")
    assert (list(model.inputs), list(model.outputs), model.opset) == (["Z_in", "a"], ["z", "b"], 12)
    assert_same(model(*arrays), arrays_of(network(arrays)))


def test_the_functions_on_paths_take_keras_files():
    network, arrays = two_by_two(keras)
    Path("net.json").write_text(network.to_json())
    network.save_weights("net.weights.h5")
    source = {"keras": Path("net.json"), "weights": "net.weights.h5", "run_keras_code": True}
    assert [port["name"] for port in tf2onnx_cpp.inspect(**source)["inputs"]] == ["Z_in", "a"]
    assert tf2onnx_cpp.convert(**source)["onnx"] == "net.onnx"
    assert_same(Model("net.onnx")(*arrays), arrays_of(network(arrays)))
