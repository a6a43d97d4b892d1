"""An ONNX op that a program's handler builds means the same at every opset, or is refused."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import ROOT, Model, assert_same
from harness.graphs import floats, ints, save
from harness.raw_graphs import RawGraph

X = floats(2, 3, 4)
KINDS = {"ints": int, "lists": list, "floats": float, "strings": bytes}
CASES = []


def case(op, reference, *constants, since=7, gaps=(), **attributes):
    """The op takes X and the constants. It must convert from the opset `since` on."""
    CASES.append(pytest.param(op, reference, constants, since, gaps, attributes, id=op))


def longs(*values):
    return ints(values, np.int64)


case("Sub", lambda x: x - floats(4), floats(4))
case("Elu", lambda x: tf.where(x > 0, x, 0.5 * tf.math.expm1(x)), alpha=0.5)
case("LeakyRelu", lambda x: tf.nn.leaky_relu(x, 0.01))
case("Clip", lambda x: tf.clip_by_value(x, -0.5, 0.25), np.float32(-0.5), np.float32(0.25))
case("Clip", lambda x: tf.minimum(x, 0.25), np.float32(0.25), gaps=[1], since=13)
case("Max", lambda x: tf.maximum(tf.maximum(x, floats(4)), 0), floats(4), np.float32(0), since=13)
case("HardSigmoid", lambda x: tf.clip_by_value(0.2 * x + 0.5, 0, 1), since=22)
case("Gelu", lambda x: tf.nn.gelu(x, approximate=True), approximate=b"tanh", since=20)
case("MatMul", lambda x: x @ floats(4, 5), floats(4, 5))
case("MatMul", lambda x: tf.linalg.matvec(x, floats(4)), floats(4), since=13)
case("ReduceMean", lambda x: tf.reduce_mean(x, [0, 2], keepdims=True), longs(-1, 0))
case("ReduceSum", lambda x: tf.reduce_sum(x, 1), longs(1), keepdims=0)
case("ReduceMax", tf.reduce_max, keepdims=0, since=18)
case("Slice", lambda x: x[:, :, 3:0:-2], longs(3), longs(0), longs(-1), longs(-2), since=10)
case("Slice", lambda x: x[1:], longs(1), longs(9), since=13)
case("Concat", lambda x: tf.concat([x, floats(2, 3, 1)], 2), floats(2, 3, 1), axis=-1)
case("Gather", lambda x: tf.gather(x, [2, 0], axis=1), longs(2, 0), axis=1)
case("Gather", lambda x: tf.gather(x, [2, 0], axis=1), longs(-1, 0), axis=1, since=11)
case("Transpose", lambda x: tf.transpose(x, [2, 0, 1]), perm=[2, 0, 1])
case("Transpose", tf.transpose, since=21)
case("Reshape", lambda x: tf.reshape(x, [2, 12]), longs(0, -1))
case("Unsqueeze", lambda x: x[None, ..., None], longs(-1, 0))
case("Softmax", lambda x: tf.nn.softmax(x, 1), axis=1, since=13)
case("Softmax", tf.nn.softmax, since=13)
case("CumSum", lambda x: tf.cumsum(x, 1, reverse=True), np.int64(1), reverse=1, since=14)
case("TopK", lambda x: tf.math.top_k(x, 2).values, longs(2), since=13)


def graph_with(op, constants, gaps, attributes):
    graph = RawGraph((None, *X.shape[1:]))
    inputs = [graph.constant(value, tf.as_dtype(value.dtype)) for value in constants]
    graph.add("Onnx", graph.x, *inputs, name="mine", outputs=1 + (op == "TopK"), **attributes)
    node = graph.proto.node[-1]
    node.attr["op"].s = op.encode()
    node.attr["gaps"].list.i[:] = gaps
    for key, kind in KINDS.items():
        names = [name for name, value in attributes.items() if type(value) is kind]
        node.attr[key].list.s[:] = map(str.encode, names)
    graph.add("Identity", "mine", name="y")
    return Path(save(graph.proto)).read_bytes()


@pytest.mark.parametrize(("op", "reference", "constants", "since", "gaps", "attributes"), CASES)
def test_the_op_has_its_meaning(op, reference, constants, since, gaps, attributes):
    graph = graph_with(op, constants, gaps, attributes)
    expected = [reference(tf.constant(X)).numpy()]
    for opset in (0, 7, 10, 11, 13, 18, 23, 26):
        command = [ROOT / "build/release/library_user", str(opset)]
        result = subprocess.run(command, input=graph, capture_output=True, timeout=60)
        if 0 < opset < since and result.returncode == 4:
            assert b"lowest opset that works" in result.stderr
            continue
        assert result.returncode == 0, (opset, result.stderr)
        Path("model.onnx").write_bytes(result.stdout)
        assert_same(Model("model.onnx")(X), expected)
