"""With --target, the model is right in that runtime, or is refused by name."""

import sys
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, assert_same_distribution, convert, refusal, run
from harness.fusions import each
from harness.graphs import Frozen, floats, ints, v1
from tf2onnx_cpp.verification.target_runner import load_in_opencv, load_in_openvino
from tf_keras.src.layers.rnn import legacy_cells

LOADERS = {"openvino": load_in_openvino, "opencv": load_in_opencv}
in_both = pytest.mark.parametrize("target", LOADERS)
IMAGE, ROWS = floats(2, 6, 6, 8), floats(5, 64)
LARGE = ints([2**31 - 1, -(2**31) + 1, 2**24 + 1, -(2**30) - 3, 7, -7, 0, 2**31 - 2])
DIVISORS = ints([3, -2, 1, 2**30 + 3, -2, 2**31 - 1, 5, 2**31 - 1])
TIED = np.float32([[1, 1, 2, 2, 1, 1, 2, 0, 1, 1, 2, 1, 1, 1, 2, 2, 0, 1], [0] * 18])


def results_in(target, model, graph):
    if target == "tensorrt":  # It can't run here, but its models are standard ONNX.
        return model(*graph.arrays)
    loaded = LOADERS[target](Path(model.path).read_bytes())
    return loaded(dict(zip(graph.inputs, graph.arrays)), graph.outputs)


def checked(target, function, *arrays, free=(), flags=()):
    shapes = [[None if i in free else n for i, n in enumerate(x.shape)] for x in arrays]
    graph = Frozen(function, *arrays, shapes=shapes)
    model = convert(graph.save(), *graph.flags, "--target", target, *flags)
    expected = graph.expected()
    results = results_in(target, model, graph)
    # OpenCV has fewer types, and no scalars.
    assert_same([x.reshape(y.shape).astype(y.dtype) for x, y in zip(results, expected)], expected)
    return model


def levels(x, end=4.0):
    return tf.quantization.fake_quant_with_min_max_vars(x, -end, end, narrow_range=True)


def signed(x, end=4.0):
    return tf.quantization.quantize_and_dequantize_v2(x, -end, end, range_given=True)


def all_levels(x):
    return tf.quantization.fake_quant_with_min_max_vars(x, -4.1, 3.3)


def excited(x):
    gate = tf.clip_by_value(tf.reduce_mean(x, [1, 2], keepdims=True) / 6 + 0.5, 0, 1)
    return x * gate


def four_bit_product(x):
    weights = np.random.default_rng(0).integers(-8, 8, (64, 300), np.int8)
    groups = np.arange(64) // 32
    scales, zeros = np.abs(floats(2, 300)) + 0.1, np.int8(floats(2, 300))
    return x @ (
        (tf.cast(weights, "float32") - tf.cast(tf.gather(zeros, groups), "float32"))
        * tf.gather(scales, groups)
    )


def group_norm(x):
    groups = tf.reshape(x, [-1, 6, 6, 2, 4])
    mean, variance = tf.nn.moments(groups, [1, 2, 4], keepdims=True)
    return tf.reshape((groups - mean) / tf.sqrt(variance + 1e-3), [-1, 6, 6, 8]) * floats(8)


CASES = {
    "bias after a sum": (lambda x: tf.nn.relu(tf.reduce_sum(x, 2)) + floats(3), floats(2, 3, 10)),
    "levels of int16": (lambda x: all_levels(tf.cast(x, "float32") * 0.011), np.int16(ROWS * 100)),
    "integer division": (lambda x, y: [x // y, x % y, tf.truncatemod(x, y)], LARGE, DIVISORS),
    "integer extremes": (lambda x: [tf.reduce_max(x), tf.reduce_min(x), tf.nn.relu(x)], LARGE),
    "integer sum": (tf.reduce_sum, ints([2**24 + 1, 2**29 + 3, -5])),
    "narrow integers wrap": (
        lambda x: [x * x + x, tf.cast(tf.cast(x, "int32") * 7, "int8")],
        np.uint8([3, 200, 255]),
    ),
    "whole quotients": (
        lambda x, y: [tf.floor(x / y), x % y],
        np.arange(0, 4100, 41, np.float32),
        np.float32([41] * 100),
    ),
    "fractional bias": (lambda x: tf.nn.lrn(x, 2, 0.5, 0.7, 0.3), IMAGE),
    "computed padding": (lambda x: tf.pad(x, [[1, 0], [0, 2]], constant_values=x[0, 0]), ROWS),
    "ties": (lambda x: [*tf.math.top_k(x, 10), tf.argsort(x, stable=True)], TIED),
    "real transform": (lambda x: tf.abs(tf.signal.rfft(x)), ROWS),
    "tails": (
        lambda x: [tf.math.log(tf.nn.softplus(x)), tf.nn.log_softmax(x)],
        np.float32([-40, 0, 100]),
    ),
    "no values": (lambda x: [tf.reduce_max(x, 0), tf.reduce_sum(x, 0)], ROWS[:0]),
    "gate": (excited, IMAGE),
    "segments": (
        lambda x, ids: tf.math.unsorted_segment_sum(x, ids, 2),
        ROWS,
        ints([1, 0, 1, 1, 0]),
    ),
    "reversal": (lambda x, n: tf.reverse_sequence(x, n, 1), ROWS, ints([0, 64, 3, 1, 10])),
    "suppression": (
        lambda boxes, scores: tf.image.non_max_suppression(boxes, scores, 4),
        np.float32([[0, 0, 1, 1], [0, 0, 1, 1.1], [2, 2, 3, 3]]),
        np.float32([-3, -2, -5]),
    ),
    "group norm": (group_norm, IMAGE),
    "four bits": (four_bit_product, ROWS),
    "extreme levels": (
        lambda x: levels(x) @ levels(np.float32([[1] * 64, [-1] * 64]).T, 1.0),
        np.float32([[4] * 64, [-4] * 64]),
    ),
    "signed levels": (lambda x: signed(x) @ signed(floats(64, 32), 1.0), ROWS * 3),
    "two signed operands": (lambda x: signed(x) @ tf.transpose(signed(x)), ROWS * 3),
    "levels times int8": (
        lambda x: levels(x) @ (tf.cast(np.int8(np.sign(floats(64, 300)) * 127), "float32") / 99),
        ROWS * 3,
    ),
    "gated gelu": (lambda x: (tf.nn.gelu(x @ floats(64, 64) / 8) * x) @ floats(64, 64), ROWS),
    "quantized convolution": (
        lambda x: tf.nn.conv2d(levels(x), levels(floats(3, 3, 8, 4)), 1, "SAME") + floats(4),
        IMAGE,
    ),
}


@in_both
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("opset", [18, 21])
def test_what_the_runtime_gets_wrong_is_avoided(name, target, opset):
    checked(target, *CASES[name], free=[0], flags=["--opset", opset])


@in_both
@pytest.mark.parametrize("cell", ["LSTMCell", "GRUCell"])
def test_rows_stop_at_their_lengths(cell, target):
    def layers(x, lengths):
        cells = [tf_keras_cell(cell), tf_keras_cell(cell)]
        return v1.nn.bidirectional_dynamic_rnn(*cells, x, lengths, dtype=tf.float32)

    model = checked(target, layers, floats(3, 5, 2), ints([5, 0, 2]), free=[0, 1])
    assert model.ops["Loop"] == 0


def tf_keras_cell(name):
    cell = getattr(legacy_cells, name)(4)
    cell.add_weight = lambda name, shape, **_: tf.constant(floats(*shape, seed=len(cell.name)) / 2)
    return cell


def scanned(x):
    return tf.scan(lambda total, row: tf.sin(total) * row, x, tf.ones(64))


def test_opencv_gets_loops_unrolled():
    assert checked("opencv", scanned, ROWS).ops["Loop"] == 0
    graph = Frozen(scanned, ROWS, shapes=[[None, 64]])
    message = refusal(4, graph.save(), *graph.flags, "--target", "opencv")
    assert "needs a loop" in message
    assert "give all the inputs' sizes" in message


def test_opencv_draws_uniform_numbers():
    graph = Frozen(lambda x: tf.random.uniform(tf.shape(x)), floats(4000))
    model = convert(graph.save(), *graph.flags, "--target", "opencv")
    assert_same_distribution([results_in("opencv", model, graph)], [graph.expected()])


@pytest.mark.parametrize(
    ("target", "function", "array", "reason"),
    [
        ("openvino", tf.strings.lower, np.array([b"A"], object), "strings"),
        ("openvino", lambda x: x + 2**40, np.int64([1]), "more than 32 bits"),
        ("openvino", tf.linalg.det, floats(5, 5), "Det in OpenVINO"),
        ("opencv", lambda x: x * x, np.uint64([1]), "uint64 in OpenCV"),
        ("tensorrt", lambda x: tf.unique(x)[0], floats(5), "Unique in TensorRT"),
        ("tensorrt", lambda x: tf.math.top_k(x, 3840), floats(4000), "3840"),
    ],
)
def test_the_rest_is_refused_by_name(target, function, array, reason):
    graph = Frozen(function, array)
    message = refusal(4, graph.save(), *graph.flags, "--target", target)
    assert reason in message
    assert "use --target onnxruntime" in message


@pytest.mark.parametrize("target", ["openvino", "tensorrt"])
def test_float64_needs_the_flag(target):
    graph = Frozen(tf.exp, np.float64([1, 2]))
    assert "--allow-float32" in refusal(4, graph.save(), *graph.flags, "--target", target)


@pytest.mark.parametrize("target", [*LOADERS, "tensorrt"])
def test_guards_for_onnx_runtime_are_left_out(target):
    def pooled(x):
        return tf.nn.max_pool(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID")

    assert checked(target, pooled, IMAGE).ops["Max"] == 0


@each(
    any=lambda x: tf.reduce_any(x > 1, -1),
    places=lambda x: tf.where(x > 1),
    running_sum=lambda x: tf.cumsum(x, -1),
    positions=lambda x: tf.cumsum(tf.cast(x > 0, tf.int32), -1),
    pool=lambda x: tf.nn.max_pool1d(x[:, 0], 2, 2, "SAME"),
    signed_levels=lambda x: tf.nn.conv2d(levels(x), levels(floats(1, 1, 8, 4)), 1, "SAME"),
    other_levels=lambda x: tf.quantization.fake_quant_with_min_max_vars(x, -1.0, 3.0),
)
def test_tensorrt_gets_the_types_that_it_lists(function):
    graph = checked("tensorrt", function, IMAGE, free=[0]).proto.graph
    uint8 = 2
    assert uint8 not in [weights.data_type for weights in graph.initializer]
    assert uint8 not in [node.attribute[0].i for node in graph.node if node.op_type == "Cast"]
    zeros = {node.input[2] for node in graph.node if node.op_type.endswith("uantizeLinear")}
    assert all(not any(each.raw_data) for each in graph.initializer if each.name in zeros)


@pytest.mark.parametrize("target", [*LOADERS, "tensorrt"])
@pytest.mark.parametrize("length", [6, None])
def test_an_int8_transformer(target, length):
    keras.utils.set_random_seed(0)
    tokens = keras.Input([length], dtype="int32")
    x = keras.layers.Embedding(300, 64)(tokens)
    x = keras.layers.LayerNormalization(beta_initializer="ones")(x)
    x = keras.layers.MultiHeadAttention(4, 16)(x, x)
    source = keras.Model(tokens, keras.layers.Dense(33)(keras.layers.Dense(128, "gelu")(x)))
    source.quantize("int8")
    source.export("model", verbose=False)
    ids = ints([[0, 5, 299, 17, 5, 100]])
    model = convert("model", "--target", target, "--opset", 15)
    ports = model.proto.graph
    graph = SimpleNamespace(
        arrays=[ids], inputs=[ports.input[0].name], outputs=[ports.output[0].name]
    )
    [result] = results_in(target, model, graph)
    expected = source(ids).numpy()
    # One rounding that falls the other way moves a sum by about a level.
    np.testing.assert_allclose(result, expected, atol=np.abs(expected).max() / 127)


def test_tensorrt_has_its_own_opsets():
    graph = Frozen(tf.tanh, ROWS)
    assert "9 to 24" in refusal(2, graph.save(), "--target", "tensorrt", "--opset", 25)


@pytest.mark.parametrize(("target", "title"), [("openvino", "OpenVINO"), ("opencv", "OpenCV")])
def test_verify_runs_the_target(target, title):
    graph = Frozen(
        lambda x: [tf.nn.lrn(tf.sin(x), bias=0.5), tf.reduce_sum(x), tf.argmax(x[0, 0])], IMAGE
    )
    flags = [graph.save(), *graph.flags, "--target", target]
    result = run("convert", *flags, "--verify", "--python", sys.executable, "--layers")
    assert result.returncode == 0, result.stderr
    assert title in result.stdout + result.stderr


def test_verify_finds_a_model_that_is_not_for_the_target():
    graph = Frozen(lambda x: tf.nn.lrn(x, bias=0.5), IMAGE)
    model = convert(graph.save(), *graph.flags)
    flags = ["--onnx", model.path, "--python", sys.executable, "--target", "openvino"]
    assert run("verify", "model.pb", *flags).returncode == 5
    assert "can't run TensorRT" in refusal(2, "model.pb", "--target", "tensorrt", "--verify")
