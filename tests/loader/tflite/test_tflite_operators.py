"""Operator codes, options, Flex operators and calls of subgraphs."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from harness.converter import assert_same, convert, inspect, refusal
from harness.graphs import floats
from harness.tflite_models import TfliteModel
from loader.tflite.judging import assert_like_litert

from loader.tflite import samples

X = floats(3)


def unary(op, options=None):
    model = TfliteModel()
    graph = model.main
    graph.op(op, [graph.input([3], name="x")], [graph.output([3], name="y")], options)
    return model


@pytest.mark.parametrize(
    ("op", "left_out"), [("SIN", "builtinCode"), ("SIN", "deprecatedBuiltinCode"), ("GELU", None)]
)
def test_code_in_either_field(op, left_out):
    source = unary(op, schema.GeluOptionsT() if op == "GELU" else None)
    if left_out:
        setattr(source.table.operatorCodes[0], left_out, 0)
    assert_like_litert(source.save(), X)


def test_code_that_no_operator_uses():
    source = unary("SIN")
    source.code("Unheard")
    assert_same(convert(source.save())(X), [np.sin(X)])


def test_code_from_the_future():
    source = unary("GELU")
    source.table.operatorCodes[0].builtinCode = 999
    assert "BUILTIN_999" in refusal(4, source.save())


@pytest.mark.parametrize("name", ["Unheard", "Const", "Placeholder", "State", "Identity"])
def test_custom_operator_is_refused_by_name(name):
    message = refusal(4, unary(name).save())
    assert name in message and "--custom-ops" in message


def test_custom_operator_with_the_name_of_a_builtin_one():
    source = unary("Unheard")
    source.table.operatorCodes[0].customCode = "SIN"
    assert "CustomSIN" in refusal(4, source.save())


def test_operator_without_its_code():
    source = unary("SIN")
    source.main.table.operators[0].opcodeIndex = 1
    assert "lacks operator code 1" in refusal(3, source.save())


def test_operators_out_of_order():
    source = samples.int4_weights()
    source.main.table.operators.reverse()
    assert "no operator makes it" in refusal(3, source.save())


def test_tensor_that_is_written_twice():
    source = unary("SIN")
    source.main.op("NEG", [1], [source.main.output([3])])
    source.main.op("COS", [0], [1])
    assert_like_litert(source.save(), X)


@pytest.mark.parametrize("attributes", [{}, {"alpha": 0.7}])
def test_flex_operator_has_its_attributes_or_their_defaults(attributes):
    x = floats(5) - 1
    model = convert(samples.flex_leaky_relu(**attributes).save())
    assert_same(model(x), [tf.raw_ops.LeakyRelu(features=x, **attributes).numpy()])


@pytest.mark.parametrize("options", [b"\1\2\3", None])
def test_flex_operator_without_its_node(options):
    assert "its NodeDef is damaged" in refusal(3, unary("FlexLeakyRelu", options).save())


def test_composites_in_composites():
    path = samples.nested_composites(3, calls=2).save()
    assert assert_like_litert(path, X).ops == {"Sin": 8}
    assert inspect(path)["op_counts"]["SIN"] == 8


@pytest.mark.parametrize("callee", [0, 2])
def test_recursion(callee):
    source = samples.nested_composites(3)
    source.table.subgraphs[2].operators[0].builtinOptions2.decompositionSubgraphIndex = callee
    assert f"subgraph {callee} calls itself" in refusal(4, source.save())


def test_subgraph_reads_an_output_that_the_operator_lacks():
    source = samples.nested_composites(1)
    inner = source.subgraph()
    x, extra = inner.input([3]), inner.tensor([3])
    inner.op("RELU_0_TO_1", [x], [inner.tensor([3]), extra])
    inner.op("NEG", [extra], [inner.output([3])])
    source.main.table.operators[0].builtinOptions2.decompositionSubgraphIndex = inner.index
    assert "reads output 1 of a RELU_0_TO_1" in refusal(4, source.save())


def test_call_of_a_missing_subgraph():
    source = samples.nested_composites(1)
    del source.table.subgraphs[1]
    assert "lacks subgraph 1" in refusal(3, source.save())


def test_deepest_calls():
    assert convert(samples.nested_composites(30).save()).ops == {"Sin": 1}
    assert "more than 30 deep" in refusal(4, samples.nested_composites(31).save())
