"""Signatures, names and sizes of a TFLite model's inputs and outputs."""

from pathlib import Path

import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from harness.converter import assert_same, convert, inspect, refusal
from harness.graphs import floats
from harness.tflite_models import TfliteModel
from loader.tflite.containers import add_signature
from loader.tflite.judging import assert_like_litert, litert
from loader.tflite.samples import adding

A, B = floats(3), floats(3, seed=1)


def difference_and_product(names=("a", "b", "difference", "product")):
    model = TfliteModel()
    graph = model.main
    inputs = [graph.input([3], name=name) for name in names[:2]]
    for op, name in zip(["SUB", "MUL"], names[2:]):
        graph.op(op, inputs, [graph.output([3], name=name)])
    return model


def test_signature_gives_the_names_and_the_order():
    source = difference_and_product()
    add_signature(source.main, "only", [("z", 1), ("y", 0)], [("times", 3), ("minus", 2)])
    model = convert(source.save())
    assert (list(model.inputs), list(model.outputs)) == (["z", "y"], ["times", "minus"])
    expected = Interpreter("model.tflite").get_signature_runner()(z=A, y=B)
    assert_same(model(A, B), [expected["times"], expected["minus"]])


def test_graph_names_on_request():
    source = difference_and_product()
    add_signature(source.main, "only", [("y", 0), ("z", 1)], [("minus", 2), ("times", 3)])
    model = assert_like_litert(source.save(), A, B, flags=["--use-graph-names"])
    assert [*model.inputs, *model.outputs] == ["a", "b", "difference", "product"]


def test_keys_may_be_the_names_of_other_tensors():
    source = difference_and_product()
    add_signature(source.main, "only", [("b", 0), ("a", 1)], [("product", 2), ("difference", 3)])
    model = assert_like_litert(source.save(), A, B)
    assert [*model.inputs, *model.outputs] == ["b", "a", "product", "difference"]
    assert_same(convert("model.tflite", "--outputs", "product")(A, B), [A - B])


def two_signatures(first, second):
    model = difference_and_product()
    other = model.subgraph()
    other.op("SIN", [other.input([3])], [other.output([3])])
    add_signature(model.main, first, [("a", 0), ("b", 1)], [("minus", 2)])
    add_signature(other, second, [("angle", 0)], [("sine", 1)])
    return model.save()


def test_serving_default_is_the_default():
    path = two_signatures("encode", "serving_default")
    expected = Interpreter(path).get_signature_runner("serving_default")(angle=A)
    assert_same(convert(path)(A), [expected["sine"]])


def test_one_of_several_signatures_has_to_be_chosen():
    path = two_signatures("encode", "decode")
    for flags in [], ["--signature_def", "other"]:
        assert "choose one with --signature_def: encode, decode" in refusal(2, path, *flags)
    assert list(convert(path, "--signature_def", "decode").outputs) == ["sine"]
    assert [each["name"] for each in inspect(path)["signatures"]] == ["encode", "decode"]


def test_signature_of_a_model_that_has_none():
    assert "nor any other" in refusal(2, adding().save(), "--signature_def", "serving_default")


@pytest.mark.parametrize(
    ("inputs", "outputs", "cause"),
    [
        ([("a", 0), ("b", 1)], [("y", 9)], "lacks tensor 9"),
        ([("a", 0), ("", 1)], [("y", 2)], "without a key"),
        ([("a", 0), ("a", 1)], [("y", 2)], "the key a twice"),
        ([("a", 0), ("b", 1)], [("y", 2), ("y", 3)], "the key y twice"),
        ([("a", 0), ("b", 2)], [("y", 2)], "no input of its subgraph"),
    ],
)
def test_damaged_signature(inputs, outputs, cause):
    source = difference_and_product()
    add_signature(source.main, "only", inputs, outputs)
    assert cause in refusal(3, source.save())


def test_key_of_both_an_input_and_an_output():
    source = difference_and_product()
    add_signature(source.main, "only", [("a", 0), ("b", 1)], [("a", 2), ("b", 3)])
    assert_like_litert(source.save(), A, B)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["", "", "", ""], ["input_0", "input_1", "output_0", "output_1"]),
        (["x", "x", "x", "x"], None),
        (["input_1", "", "output_1", ""], None),
        (["x:0", "x", "a;b/c:1", "größe, [1]"], ["x:0", "x", "a;b/c:1", "größe, [1]"]),
        (["y:0", "z:0", "y", "z"], ["y:0", "z:0", "y", "z"]),
    ],
)
def test_tensor_names(names, expected):
    model = assert_like_litert(difference_and_product(names).save(), A, B)
    ports = [*model.inputs, *model.outputs]
    assert len(set(ports)) == 4 and ports == (expected or ports)


def test_name_that_is_no_utf8_is_escaped():
    model = convert(difference_and_product([b"\xff", b"\xfe", "y", "z"]).save())
    assert list(model.inputs) == [r"\xff", r"\xfe"]
    assert_same(model(A, B), litert(difference_and_product().save())(A, B))


def test_output_that_is_an_input_a_constant_or_listed_twice():
    source = adding()
    source.main.table.outputs = [0, 1, 2, 2]
    assert_like_litert(source.save(), floats(2, 3))


def test_input_that_an_operator_overwrites():
    source = adding()
    source.main.op("SIN", [2], [0])
    source.main.op("NEG", [0], [source.main.output([2, 3])])
    assert_like_litert(source.save(), floats(2, 3))


def test_input_that_nothing_reads_stays():
    source = adding()
    source.main.input([3], name="spare")
    assert list(assert_like_litert(source.save(), floats(2, 3), A).inputs) == ["x", "spare"]


def test_free_sizes():
    model = assert_like_litert(adding([-1, -1, 3]).save(), floats(2, 5, 3))
    assert [type(size) for size in model.inputs["x"]] == [str, str, int]
    assert convert("model.tflite", "--batch", 7).outputs["y"][0] == 7


def test_fixed_size_can_be_changed():
    flags = ["--inputs", "x[-1,3]"]
    assert_like_litert(adding([1, 3]).save(), floats(4, 3), flags=flags)


def test_cut_by_tensor_names():
    model = convert(difference_and_product().save(), "--inputs", "b,a", "--outputs", "difference")
    assert_same(model(B, A), litert("model.tflite")(A, B)[:1])


@pytest.mark.parametrize("shape", [None, []])
def test_input_of_unknown_rank_is_no_scalar(shape):
    function = tf.function(lambda x: tf.reduce_sum(x) + floats(3))
    trace = function.get_concrete_function(tf.TensorSpec(shape))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([trace], function)
    Path("model.tflite").write_bytes(converter.convert())
    x = floats(2, 4) if shape is None else floats()
    model = convert("model.tflite")
    assert list(model.inputs.values()) == [shape]
    assert_same(model(x), [function(x).numpy()])


def test_empty_shape_is_a_scalar_in_files_that_state_no_ranks():
    source = adding([3])
    source.main.table.tensors[0].shape = []
    assert assert_like_litert(source.save(), floats()).inputs == {"x": []}
