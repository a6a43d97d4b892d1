"""TensorFlow's own TFLite converter takes an exported SavedModel, with builtin ops alone."""

from pathlib import Path

import pytest
import tensorflow as tf
from harness.exports import OnnxGraph, Tflite, assert_like_onnx_runtime
from harness.graphs import floats
from harness.onnx_networks import encoder, resnet18


def computed_sizes():
    graph = OnnxGraph(opset=21)
    x = graph.input(floats(2, 4, 9, 10), ["n", 4, "h", "w"])
    x = graph.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    x = graph.add("Conv", x, floats(4, 4, 2, 2), auto_pad="SAME_LOWER")
    x = graph.add("GroupNormalization", x, floats(4), floats(4), num_groups=2)
    graph.add("Split", x, axis=3, num_outputs=2, outputs=["y", "rest"])
    return graph


def lstm(shape):
    graph = OnnxGraph()
    x = graph.input(floats(5, 3, 2), shape)
    graph.add("LSTM", x, floats(1, 16, 2), floats(1, 16, 4), hidden_size=4, outputs=["y"])
    return graph


NETWORKS = {
    "resnet": (resnet18, "logits"),
    "encoder": (encoder, "hidden"),
    "computed sizes": (computed_sizes, "y"),
    "lstm": (lambda: lstm(None), "y"),
    "lstm with free sizes": (lambda: lstm(["time", "batch", 2]), "y"),
}


@pytest.mark.parametrize(("network", "output"), NETWORKS.values(), ids=NETWORKS)
def test_it_converts_and_matches(network, output):
    graph = network()
    graph.check(output, "saved-model")
    converted = tf.lite.TFLiteConverter.from_saved_model("exported.saved-model").convert()
    Path("theirs.tflite").write_bytes(converted)
    runner = Tflite("theirs.tflite").interpreter.get_signature_runner("serving_default")
    assert_like_onnx_runtime(lambda feeds: runner(**feeds), "model.onnx", graph.feeds)
