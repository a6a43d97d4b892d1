import codecs
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, save, v1
from tensorflow.core.framework import types_pb2
from tensorflow.python.framework import function as legacy_function

X = floats(2, 3)


@pytest.fixture
def dense():
    return Frozen(lambda x: tf.nn.leaky_relu(x @ floats(3, 400)), X)


ENCODINGS = {
    "plain": lambda text: text.encode(),
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "comment": lambda text: f"# Größe\n{text}".encode(),
    "unknown fields": lambda text: text.replace("node {", "node { new { a: [1] } b: X").encode(),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_text_format_is_found_from_the_content(dense, encoding):
    Path("graph.bin").write_bytes(
        ENCODINGS[encoding](text_format.MessageToString(dense.graph.as_graph_def()))
    )
    assert_same(convert("graph.bin")(X), dense.expected())


def test_unknown_binary_fields_and_unsorted_nodes(dense):
    graph_def = dense.graph.as_graph_def()
    graph_def.node.reverse()
    Path("graph.pbtxt").write_bytes(graph_def.SerializeToString() + b"\xa2\x06\x02hi")
    assert_same(convert("--input", "graph.pbtxt")(X), dense.expected())


def test_stripped_attributes_take_their_defaults(dense):
    graph_def = dense.graph.as_graph_def()
    for node in graph_def.node:
        if node.op == "LeakyRelu":
            node.ClearField("attr")
    assert_same(convert(save(graph_def))(X), dense.expected())


def test_nested_calls_are_inlined_and_their_tensors_can_be_named():
    @tf.function
    def inner(x, unused):
        top = tf.math.top_k(x, 2)
        return top.indices, tf.tanh(top.values, name="squashed"), x

    @tf.function
    def outer(x):
        return [*inner(x, x), tf.strings.as_string(x)]

    graph = Frozen(lambda x: outer(x)[:3], X)
    assert_same(convert(graph.save(), *graph.flags)(X), graph.expected())
    model = convert("model.pb", "--outputs", "PartitionedCall/PartitionedCall/squashed")
    assert_same(model(X), graph.expected()[1:2])


def test_a_node_whose_op_is_a_function():
    square = legacy_function.Defun(tf.float32, func_name="square")(lambda x: x * x)
    graph = Frozen(lambda x: square(square(x)), X)
    assert_same(convert(graph.save())(X), graph.expected())


def test_unsound_nodes_matter_only_where_they_are_needed(dense):
    graph_def = dense.graph.as_graph_def()
    graph_def.node.add(name="custom", op="NotTensorFlows", input=["x0"])
    graph_def.node.add(name="dangling", op="LeakyRelu", input=["gone"])
    graph_def.node.add(name="loop", op="LeakyRelu", input=["loop"])
    assert_same(convert(save(graph_def), *dense.flags)(X), dense.expected())
    assert "gone" in refusal(3, "model.pb", "--outputs", "dangling")
    assert "cycle through the node loop" in refusal(3, "model.pb", "--outputs", "loop")


NARROW_TYPES = [number for number in types_pb2.DataType.values() if 23 < number < 100]


@pytest.mark.parametrize("as_text", [False, True])
def test_every_type_is_known_by_name_and_matters_only_where_it_is_needed(dense, as_text):
    graph_def = dense.graph.as_graph_def()
    for number in NARROW_TYPES:
        types = {"SrcT": {"type": types_pb2.DT_FLOAT}, "DstT": {"type": number}}
        graph_def.node.add(name=f"cast{number}", op="Cast", input=["x0"], attr=types)
        value = {"tensor": {"dtype": number, "float8_val": b"\x01"}}
        graph_def.node.add(
            name=f"c{number}", op="Const", attr={"dtype": types["DstT"], "value": value}
        )
    tf.io.write_graph(graph_def, ".", "model.pb", as_text)
    assert_same(convert("model.pb", *dense.flags)(X), dense.expected())
    for number in NARROW_TYPES:
        name = types_pb2.DataType.Name(number).removeprefix("DT_").lower()
        assert f" {name} " in refusal(4, "model.pb", "--outputs", f"cast{number}")


def test_a_type_of_a_later_tensorflow_in_a_text_graph(dense):
    later = 'node { name: "n" op: "Placeholder" attr { key: "dtype" value { type: DT_INT1 } } }'
    text = text_format.MessageToString(dense.graph.as_graph_def()).replace('"y0"', '"DT_Y"')
    Path("model.pbtxt").write_text(f"# It's new.\n{later}{text}")
    assert_same(convert("model.pbtxt", "--outputs", "DT_Y")(X), dense.expected())


def test_a_huge_repeated_constant_costs_nothing():
    graph = Frozen(lambda x: x + tf.constant(1.0, shape=[1 << 20, 1 << 20, 1, 1]), X)
    model = convert(graph.save())
    assert model.outputs == {"y0:0": [1 << 20, 1 << 20, 2, 3]}
    assert Path(model.path).stat().st_size < 1000


def test_an_unfrozen_graph_asks_for_its_checkpoint():
    graph = Frozen(lambda x: x * v1.get_variable("gain", initializer=np.float32(2)), X)
    message = refusal(3, graph.save())
    assert "gain" in message
    assert "--checkpoint" in message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"\x1f\x8b\x08\x00", "unpack it"),
        (b'node { name: "x"\nop: }', "line 2"),
        (bytes(range(256)), "damaged"),
    ],
)
def test_other_files_are_named_for_what_they_are(content, words):
    Path("thing.pb").write_bytes(content)
    message = refusal(3, "thing.pb")
    assert "thing.pb" in message
    assert words in message


def test_truncated_missing_and_archived_files(dense):
    content = Path(dense.save()).read_bytes()
    with zipfile.ZipFile("model.zip", "w") as archive:
        archive.write("model.pb")
    Path("model.pb").write_bytes(content[: len(content) // 2])
    assert "cut short" in refusal(3, "model.pb")
    assert "archive" in refusal(3, "model.zip")
    assert "absent.pb" in refusal(3, "absent.pb")
