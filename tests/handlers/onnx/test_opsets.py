"""Every opset that onnx writes is read, with all that its ops have gained."""

import numpy as np
import onnx
import pytest
from harness.converter import run
from harness.exports import OnnxGraph, each_target, export, export_refusal
from harness.graphs import floats
from harness.node_tests import listed_ops
from onnx import TensorProto, helper

NEWEST = onnx.defs.onnx_opset_version()


@each_target
def test_a_model_saved_with_the_defaults(target):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    onnx.save(helper.make_model(graph), "model.onnx")
    assert export("model.onnx", target)({"x": np.array([-1, 2], "f")})["y"].tolist() == [0, 2]


def test_an_opset_after_the_newest():
    graph = OnnxGraph(NEWEST + 1)
    message = export_refusal(4, graph.save(graph.add("Relu", graph.input(floats(2)))))
    assert f"only 7 to {NEWEST} are read" in message


@pytest.mark.parametrize("opset", range(23, NEWEST + 1))
def test_each_attribute_of_each_listed_op_is_known(opset):
    graph = OnnxGraph(opset)
    outputs = [graph.add("Relu", bogus=1)]
    for op in listed_ops("graphdef"):
        if onnx.defs.has(op, opset):
            outputs.append(graph.add(op))
            for name, declared in onnx.defs.get_schema(op, opset).attributes.items():
                graph.graph.node[-1].attribute.add(name=name, type=int(declared.type))
    message = run("export", graph.save(outputs), "--to", "graphdef", "--dry-run", "-v").stderr
    unknown = [line for line in message.splitlines() if "no attribute" in line or "no such" in line]
    assert len(unknown) == 1 and "bogus" in unknown[0], unknown


def test_the_floats_of_6_bits_are_refused_by_name():
    graph = OnnxGraph(NEWEST)
    y = graph.add("Cast", graph.input(floats(2)), to=TensorProto.FLOAT6E2M3)
    assert "FLOAT6E2M3 tensors are not supported" in export_refusal(4, graph.save(y))


def test_an_op_is_not_read_before_its_opset():
    graph = OnnxGraph(28)
    assert "has no such op" in export_refusal(
        4, graph.save(graph.add("Log1p", graph.input(floats(2))))
    )


@pytest.mark.parametrize(
    ("opset", "op", "inputs", "attributes", "named"),
    [
        (27, "SpaceToDepth", [floats(1, 1, 2, 2)], {"blocksize": 2, "mode": "CRD"}, "'mode'"),
        (28, "SpaceToDepth", [floats(1, 1, 2, 2)], {"blocksize": 2, "mode": "RDC"}, "'RDC'"),
        (27, "Mod", [floats(2), floats(2)], {}, "fmod=1"),
        (28, "Gemm", [floats(2, 2, 2), floats(2, 2)], {}, "can't multiply"),
        (29, "Expm1", [np.arange(2)], {}, "can't be int64"),
        (29, "GeGLU", [floats(2)], {}, "number of inputs"),
        (29, "GeGLU", [floats(2), floats(2)], {"approximate": "fast"}, "'fast'"),
    ],
)
def test_what_the_opset_does_not_allow(opset, op, inputs, attributes, named):
    graph = OnnxGraph(opset)
    y = graph.add(op, *map(graph.input, inputs), **attributes)
    assert named in export_refusal(3, graph.save(y))
