"""The lists of supported ops are true, and the docs show them."""

import re

import tensorflow as tf
from harness import op_list, tflite_op_list
from harness.converter import ROOT
from harness.graphs import floats
from harness.op_cases import Case

STALE = "run tools/list_ops"


def test_every_listed_op_has_a_case_and_the_lowest_opset_that_the_cases_show():
    listed = op_list.listed_ops()
    measured = op_list.measure(listed)
    assert not set(listed) - set(measured), "these ops have no case in tests/handlers"
    assert {name: op["lowest_opset"] for name, op in listed.items()} == measured, STALE
    assert op_list.TABLE.read_text() == op_list.table_text(measured), STALE


def test_the_page_is_the_list():
    assert op_list.PAGE.read_text() == op_list.page_text(op_list.listed_ops()), STALE


def test_every_tflite_operator_has_a_case_and_the_lowest_opset_that_the_cases_show():
    listed = tflite_op_list.listed_ops()
    measured = tflite_op_list.measure(listed)
    assert not set(listed) - set(measured), "these operators have no case in tests/handlers/tflite"
    assert {name: op["lowest_opset"] for name, op in listed.items()} == measured, STALE
    assert tflite_op_list.TABLE.read_text() == op_list.table_text(measured), STALE


def test_the_tflite_page_is_the_list():
    text = tflite_op_list.page_text(tflite_op_list.listed_ops())
    assert tflite_op_list.PAGE.read_text() == text, STALE


def test_listed_ops_are_tensorflows():
    signatures = (ROOT / "src/tf_ops/op_defs.txt").read_text()
    assert not set(op_list.listed_ops()) - set(re.findall(r"^\w+", signatures, re.MULTILINE))


def test_only_ops_that_run_count_as_covered():
    def function(x):
        tf.cos(x)
        count = tf.range(tf.raw_ops.Size(input=x))
        return tf.function(tf.tanh)(x) * tf.sin(1.0), count

    case = Case(function, (floats(3),))
    static, free = op_list.Probe(case).ops, op_list.Probe(case, case.free_shapes()).ops
    assert static == {"Placeholder", "Const", "Identity", "Size", "PartitionedCall", "Tanh", "Mul"}
    assert free == static | {"Range"}
