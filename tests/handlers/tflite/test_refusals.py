"""Operators that are not converted, and those that the user's runtime provides."""

import json

import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from harness.converter import assert_same, convert, refusal, run
from harness.graphs import floats, ints
from harness.tflite_cases import case
from harness.tflite_models import TfliteModel, quantization
from harness.tflite_operands import const, variable, weights

X = floats(2, 3)
IMAGE = floats(1, 2, 2, 3)
SEQUENCE = floats(2, 2, 3)
RNN = (weights(X), weights(X[:, :2]), const(X[:, 0]), variable(2, 2))


def saved(cases):
    return cases[0].values[0].in_its_kind().model().save()


def with_one_operator(name, options=None):
    model = TfliteModel()
    model.main.op(name, [model.main.input(X.shape)], [model.main.output(X.shape)], options)
    return model.save()


def test_each_builtin_is_converted_or_refused_with_its_reason():
    listing = json.loads(run("ops", "--from", "tflite", "--json").stdout)
    converted = {op["name"] for op in listing["ops"]}
    reasons = {op["name"]: op["reason"] for op in listing["refused"]}
    builtins = {name for name in vars(schema.BuiltinOperator) if name[0] != "_"} - {"CUSTOM"}
    assert set(reasons) == builtins - converted
    for name, reason in reasons.items():
        assert f"{name}: {reason}" in refusal(4, with_one_operator(name))


@pytest.mark.parametrize(
    ("reason", "cases"),
    [
        ("whether to apply its TANH", case("ADD", X, X, activation="TANH")),
        (
            "shuffled weights",
            case("FULLY_CONNECTED", X, const(X), weights_format="SHUFFLED4x16INT8"),
        ),
        (
            "an offset with an ellipsis",
            case("STRIDED_SLICE", X, [0], [1], [1], offset=True, ellipsis_mask=1),
        ),
        ("must be constant", case("DILATE", X, ints([1, 2]), 0.0)),
        (
            "must be constant",
            case("HASHTABLE_LOOKUP", ints([1]), ints([1, 2]), X, gives=[np.float32, np.uint8]),
        ),
        (
            "only with time_major",
            case(
                "BIDIRECTIONAL_SEQUENCE_RNN",
                SEQUENCE,
                *RNN,
                *RNN,
                SEQUENCE,
                None,
                None,
                merge_outputs=True,
            ),
        ),
        ("only its version 2", case("TransformLandmarks", floats(1, 2, 3), floats(1, 4, 4))),
        (
            "must equal its strides",
            case("MaxUnpooling2D", IMAGE, IMAGE, raw_options=ints([1, 1, 1, 2, 2, 0]).tobytes()),
        ),
    ],
)
def test_a_limit_is_named(reason, cases):
    assert reason in refusal(4, saved(cases))


def test_a_kernel_that_departs_from_its_float_twin_is_warned_of():
    operands = (SEQUENCE, *RNN, *RNN, None, None, None)
    options = {"merge_outputs": True, "time_major": True, "kinds": ("hybrid",)}
    model = convert(saved(case("BIDIRECTIONAL_SEQUENCE_RNN", *operands, **options)))
    assert "as the float kernel does" in model.messages


def test_a_custom_operator_is_refused_by_name_or_passed_on():
    path = with_one_operator("QuickGelu", flexbuffers.Dumps({"alpha": 1.5}))
    assert "--custom-ops QuickGelu" in refusal(4, path)
    model = convert(path, "--custom-ops", "QuickGelu:com.microsoft")
    assert_same(model(X), [X / (1 + np.exp(-1.5 * X))])


def test_a_compiled_model_is_told_which_file_to_take():
    model = TfliteModel()
    scratch = model.main.tensor([64], np.uint8)
    model.main.op("ethos-u", [scratch, model.main.input([3])], [model.main.output([3])], b"\1")
    assert "before it was compiled" in refusal(4, model.save())


def test_an_lstm_with_gates_of_8_bits_is_refused():
    model = TfliteModel()
    x = model.main.input([1, 3], np.int8, quantization=quantization(0.1))
    lstm = model.main.op("LSTM", [x], [model.main.output([1, 3], np.int8)])
    lstm.intermediates = [x] * 12
    assert "rounds its gates to 8 bits" in refusal(4, model.save())


def test_options_that_are_no_map_are_passed_on_as_bytes():
    (node,) = convert(with_one_operator("Mine", b"\1\2\3"), "--custom-ops", "Mine").proto.graph.node
    written = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    assert (node.op_type, written) == ("Mine", {"custom_options": b"\1\2\3"})


def test_a_flex_operator_is_its_tensorflow_op():
    def flex(op, **attributes):
        node = tf.compat.v1.NodeDef(op=op, attr={"T": {"type": 1}, **attributes})
        builder = flexbuffers.Builder()
        with builder.Vector():
            builder.String(op)
            builder.String(node.SerializeToString().decode())
        return with_one_operator(f"Flex{op}", builder.Finish())

    assert_same(convert(flex("LeakyRelu", alpha={"f": 0.5}))(X), [np.maximum(X, X / 2)])
    assert "FlexMatrixLogarithm" in refusal(4, flex("MatrixLogarithm"))
