"""Where an export keeps its weights: in the graph, behind the FlatBuffer, or as variables."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from harness.converter import Model, assert_same, run
from harness.exports import OnnxGraph, SavedModel, export, export_refusal
from onnx import helper

WEIGHT_BYTES = 64 * 64 * 4


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32) / 8


def two_layers():
    graph = OnnxGraph()
    hidden = graph.add("MatMul", graph.input(normal(2, 64)), normal(64, 64, seed=1))
    return graph, graph.add("MatMul", graph.add("Relu", hidden), normal(64, 64, seed=2))


def weight_in_branches_and_loop():
    """Both branches, a loop inside one, and a later node use one weight."""
    graph = OnnxGraph()
    x, weight = graph.input(normal(2, 64)), graph.value(normal(64, 64, seed=1))
    body = onnx.parser.parse_graph(
        f"""body (int64 i, bool go, float[2,64] h) => (bool on, float[2,64] next) {{
            on = Identity(go)
            next = MatMul(h, {weight})
        }}"""
    )
    count = graph.input(np.array(3))

    def branch(node):
        result = helper.make_tensor_value_info(node.output[0], onnx.TensorProto.FLOAT, [2, 64])
        return helper.make_graph([node], "branch", [], [result])

    chosen = graph.add(
        "If",
        graph.input(np.array(True)),
        then_branch=branch(helper.make_node("Loop", [count, "", x], ["a"], body=body)),
        else_branch=branch(helper.make_node("MatMul", [x, weight], ["b"])),
    )
    return graph, graph.add("MatMul", graph.add("Relu", chosen), weight)


def size_of(path):
    return sum(
        each.stat().st_size for each in [Path(path), *Path(path).rglob("*")] if each.is_file()
    )


@pytest.mark.parametrize(
    "target, flags",
    [
        ("graphdef", []),
        ("saved-model", []),
        ("saved-model", ["--external-data"]),
        ("tflite", []),
        ("tflite", ["--external-data"]),
    ],
)
def test_a_weight_of_several_regions_is_stored_once(target, flags):
    graph, y = weight_in_branches_and_loop()
    graph.check(y, target, *flags)
    assert WEIGHT_BYTES < size_of(f"exported.{target}") < 2 * WEIGHT_BYTES


@pytest.mark.parametrize("is_outside", [False, True])
def test_tflite_weights_are_aligned_wherever_they_lie(is_outside):
    graph, y = two_layers()
    graph.check(y, "tflite", *["--external-data"] * is_outside)
    content = Path("exported.tflite").read_bytes()
    buffers = schema.ModelT.InitFromPackedBuf(content).buffers
    assert sum(each.size == WEIGHT_BYTES for each in buffers) == 2 * is_outside
    for seed in (1, 2):
        assert content.index(normal(64, 64, seed=seed).T.tobytes()) % 64 == 0


def test_variables_can_be_changed_and_saved_again():
    graph, y = two_layers()
    model = graph.check(y, "saved-model", "--external-data")
    before = model(graph.feeds)[y]
    assert [each.shape for each in model.signature.trainable_variables] == [(64, 64)] * 2
    model.loaded.variables[1].assign(2 * model.loaded.variables[1])
    tf.saved_model.save(model.loaded, "again", model.signature)
    assert_same([SavedModel("again")(graph.feeds)[y]], [2 * before])


@pytest.mark.parametrize("target", ["saved-model", "tflite"])
def test_weights_outside_verify_and_convert_back(target):
    graph, y = two_layers()
    graph.check(y, target, "--external-data", "--verify", "--layers", "--python", sys.executable)
    result = run("convert", f"exported.{target}", "--output", "back.onnx")
    assert result.returncode == 0, result.stderr
    runs = [Model(path).session.run(None, graph.feeds) for path in ("back.onnx", "model.onnx")]
    assert_same(*runs)


def test_our_variables_are_replaced_and_removed():
    graph, y = two_layers()
    for flags in ([], ["--external-data"], ["--external-data"], []):
        graph.check(y, "saved-model", *flags)
        files = {each.name for each in Path("exported.saved-model").rglob("*")}
        assert len(files) == (4 if flags else 1), files


def test_variables_that_a_user_has_saved_over_ours_are_kept():
    graph, y = two_layers()
    export(graph.save(y), "saved-model", "--external-data")
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], "exported.saved-model")
        saver = meta_graph.saver_def
        prefix = "exported.saved-model/variables/variables"
        session.run(saver.save_tensor_name, {saver.filename_tensor_name: prefix})
    trained = Path(f"{prefix}.index").read_bytes()
    result = run("export", "model.onnx", "--to", "saved-model", "-o", "exported.saved-model")
    assert "that TensorFlow wrote" in result.stderr
    assert Path(f"{prefix}.index").read_bytes() == trained


def test_a_graphdef_has_no_weights_outside():
    graph, y = two_layers()
    message = export_refusal(2, graph.save(y), "--to", "graphdef", "--external-data")
    assert "--to saved-model" in message
