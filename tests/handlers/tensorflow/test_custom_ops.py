import onnx
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, save

X = floats(2, 3)


def with_unknown_op(op, **attributes):
    graph = Frozen(lambda x: tf.sin(tf.cos(x), name="custom") * 2, X)
    graph_def = graph.graph.as_graph_def()
    node = next(node for node in graph_def.node if node.name == "custom")
    node.op = op
    for name, value in attributes.items():
        node.attr[name].CopyFrom(tf.compat.v1.AttrValue(**value))
    return save(graph_def)


def test_the_runtime_provides_the_op():
    path = with_unknown_op("QuickGelu", alpha={"f": 1.5})
    assert "--custom-ops QuickGelu" in refusal(4, path)
    model = convert(path, "--custom-ops", "QuickGelu:com.microsoft")
    assert_same(model(X), [tf.cos(X) * tf.sigmoid(1.5 * tf.cos(X)) * 2])


def test_attributes_and_domains_are_kept():
    attributes = {"mode": {"s": b"fast"}, "exact": {"b": True}, "sizes": {"list": {"i": [1, 2]}}}
    flags = ["--custom-ops", "Mine,Cos:trig,Absent", "--extra_opset", "trig:3"]
    model = convert(with_unknown_op("Mine", **attributes), *flags)
    default = "ai.onnx.converters.tensorflow"
    versions = {opset.domain: opset.version for opset in model.proto.opset_import}
    assert versions == {"": 15, default: 1, "trig": 3}
    cos, mine = model.proto.graph.node[:2]
    assert [(n.domain, n.op_type) for n in (cos, mine)] == [("trig", "Cos"), (default, "Mine")]
    written = {a.name: onnx.helper.get_attribute_value(a) for a in mine.attribute}
    assert written == {"mode": b"fast", "exact": 1, "sizes": [1, 2]}
    assert "--custom-ops names Absent" in model.messages


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--custom-ops", ":x"), ("--custom-ops", "Sin:ai.onnx"), ("--extra_opset", "com.microsoft")],
)
def test_a_malformed_flag_is_named(flag, value):
    assert flag in refusal(2, with_unknown_op("Mine"), flag, value)
