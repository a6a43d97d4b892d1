"""The lists of supported ops are true, and the docs show them."""

import re

import pytest
import tensorflow as tf
from harness import keras_op_list, op_list, tflite_op_list
from harness.converter import ROOT
from harness.graphs import floats
from harness.keras_cases import keras_of
from harness.op_cases import Case

STALE = "run tools/list_ops"
each_list = pytest.mark.parametrize("listing", [op_list, tflite_op_list, keras_op_list])


@each_list
def test_every_listed_op_has_a_case_and_the_lowest_opset_that_the_cases_show(listing):
    listed = listing.listed_ops()
    measured = listing.measure(listed)
    assert not set(listed) - set(measured), "these ops have no case in tests/handlers"
    assert {name: op["lowest_opset"] for name, op in listed.items()} == measured, STALE
    assert listing.TABLE.read_text() == op_list.table_text(measured), STALE


@each_list
def test_the_page_is_the_list(listing):
    assert listing.PAGE.read_text() == listing.page_text(listing.listed_ops()), STALE


@pytest.mark.parametrize("generation", [3, 2])
def test_each_layer_of_keras_is_supported_or_refused(generation):
    keras = keras_of(generation)
    members = vars(keras.layers).values()
    layers = {
        m.__name__ for m in members if isinstance(m, type) and issubclass(m, keras.layers.Layer)
    }
    listed = {*keras_op_list.listed_ops(), *keras_op_list.listed_ops("refused")}
    assert "Dense" in layers
    assert layers - listed <= {"AbstractRNNCell", "Layer", "Wrapper"}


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
