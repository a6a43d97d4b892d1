"""External data, local functions, and files that are damaged or hostile."""

import os
import resource
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness.converter import run
from harness.exports import OnnxGraph, assert_like_onnx_runtime, each_target, export, export_refusal
from harness.graphs import floats
from onnx import AttributeProto, TensorProto, helper, numpy_helper

IMPORTS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]


def dense():
    graph = OnnxGraph()
    graph.save(graph.add("MatMul", graph.input(floats(2, 64)), floats(64, 64), name="product"))
    return graph


def with_external_data(**entries):
    graph = dense()
    Path("folder").mkdir()
    path = "folder/model.onnx"
    onnx.save(onnx.load("model.onnx"), path, save_as_external_data=True, location="weights")
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = entries.get(entry.key, entry.value)
    Path(path).write_bytes(model.SerializeToString())
    return graph, path


def function(name, *nodes, attributes=()):
    return helper.make_function("local", name, ["x"], ["y"], nodes, IMPORTS, attributes)


def call(name, x="x", y="y", **attributes):
    return helper.make_node(name, [x], [y], domain="local", **attributes)


def calling(name, functions, **attributes):
    graph = OnnxGraph()
    graph.graph.node.append(call(name, graph.input(floats(5)), **attributes))
    graph.save("y", functions=functions)
    return graph


@each_target
def test_external_data(target):
    graph, path = with_external_data()
    assert_like_onnx_runtime(export(path, target), "model.onnx", graph.feeds)


def test_large_weights_wherever_a_file_holds_them():
    graph = OnnxGraph()
    raw, listed, inner, other = (floats(40, 40, seed=seed) for seed in range(4))
    x = graph.add("Add", graph.input(floats(40, 40, seed=4)), raw)
    x = graph.add("Where", raw > 0, x, np.float32(1))
    tensor = helper.make_tensor("listed", TensorProto.FLOAT, listed.shape, listed.ravel())
    x = graph.add("Mul", x, graph.add("Constant", value=tensor))
    result = helper.make_tensor_value_info("sum", TensorProto.FLOAT, None)
    nodes = [helper.make_node("Add", [x, "own"], ["sum"])]
    branches = {
        name: helper.make_graph(nodes, name, [], [result], [numpy_helper.from_array(own, "own")])
        for name, own in [("then_branch", inner), ("else_branch", other)]
    }
    graph.check(graph.add("If", graph.input(np.array([True])), **branches), "tflite")


def test_weights_are_not_copied_into_memory():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 * 2**20,) * 2)

    graph = OnnxGraph()
    graph.save(
        graph.add("Gather", np.zeros((50_000, 1024), np.float32), graph.input(np.int32([1])))
    )
    result = run("export", "model.onnx", "--to", "tflite", "--dry-run", preexec_fn=limit_memory)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("place", ["", "5", "-1 16384", "0 99999999", "99999999 16384"])
def test_a_weight_that_claims_a_place_in_the_file(place):
    dense()
    model = onnx.load("model.onnx")
    model.graph.initializer[0].ClearField("raw_data")
    model.graph.initializer[0].external_data.add(key="_place", value=place)
    onnx.save(model, "model.onnx")
    assert "w0" in export_refusal(3, "model.onnx")


@pytest.mark.parametrize("location", ["../outside", "{here}/outside", "link", "a/../../outside"])
def test_external_data_may_not_leave_the_folder(location):
    _, path = with_external_data(location=location.format(here=os.getcwd()))
    Path("folder/weights").rename("outside")
    Path("folder/link").symlink_to("../outside")
    assert "not inside the model's folder" in export_refusal(3, path)


@pytest.mark.parametrize(
    ("entries", "named"),
    [
        ({"location": "absent"}, "absent is missing"),
        ({"offset": "1"}, "past its end"),
        ({"offset": "-1"}, "offset"),
        ({"length": "8"}, "8 bytes"),
    ],
)
def test_external_data_that_does_not_fit(entries, named):
    assert named in export_refusal(3, with_external_data(**entries)[1])


def test_the_output_may_not_be_the_data_file():
    _, path = with_external_data()
    assert run("export", path, "--to", "tflite", "-o", "folder/weights").returncode == 2


@each_target
def test_local_functions_pass_on_their_attributes(target):
    leak, inner = helper.make_node("LeakyRelu", ["x"], ["y"]), call("leak", y="half")
    for node, name, reference in [(leak, "alpha", "slope"), (inner, "slope", "first")]:
        node.attribute.add(name=name, type=AttributeProto.FLOAT, ref_attr_name=reference)
    functions = [
        function("leak", leak, attributes=["slope"]),
        function("twice", inner, call("leak", "half", slope=0.25), attributes=["first"]),
    ]
    graph = calling("twice", functions, first=0.5)
    assert_like_onnx_runtime(export("model.onnx", target), "model.onnx", graph.feeds)


def test_a_recursive_function():
    calling("again", [function("again", call("again"))])
    assert "call themselves" in export_refusal(4, "model.onnx")


def test_functions_that_double_at_each_level():
    levels = [
        function(f"f{i}", call(f"f{i + 1}", y="t"), call(f"f{i + 1}", "t")) for i in range(60)
    ]
    calling("f0", [*levels, function("f60", helper.make_node("Neg", ["x"], ["y"]))])
    assert "would pass the limit" in export_refusal(4, "model.onnx")


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda content: b"", "empty"),
        (lambda content: content[: len(content) // 2], "cut short"),
        (lambda content: b"<!DOCTYPE html><html></html>", "web page"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "LFS"),
    ],
)
def test_a_file_that_is_no_model(damage, named):
    dense()
    Path("model.onnx").write_bytes(damage(Path("model.onnx").read_bytes()))
    message = export_refusal(3, "model.onnx")
    assert "model.onnx" in message and named in message


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda graph: graph.node[0].input.__setitem__(0, "product_0"), "cycle"),
        (lambda graph: graph.node[0].input.__setitem__(0, "nobody"), "nobody"),
        (lambda graph: graph.node[0].input.pop(), "product"),
        (lambda graph: graph.node.append(graph.node[0]), "two values"),
        (lambda graph: graph.node[0].attribute.add(name="bogus"), "bogus"),
        (lambda graph: graph.initializer[0].dims.append(1 << 40), "w0"),
        (lambda graph: graph.initializer[0].dims.append(-1), "w0"),
    ],
)
def test_a_malformed_graph(damage, named):
    model = onnx.load(dense().save("product_0"))
    damage(model.graph)
    onnx.save(model, "model.onnx")
    assert named in export_refusal(3, "model.onnx")


@pytest.mark.parametrize("opset", [6, 99])
def test_an_opset_that_is_not_read(opset):
    graph = OnnxGraph(opset)
    assert "version_converter" in export_refusal(
        4, graph.save(graph.add("Relu", graph.input(floats(2))))
    )


def test_convert_points_to_export():
    dense()
    assert "export" in run("convert", "model.onnx").stderr
