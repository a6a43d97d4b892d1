"""Each row of docs/troubleshooting.md is provoked, and gives its words and its exit code."""

import os
import re
import resource
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.converter import ROOT, run
from harness.graphs import Frozen, floats, save, v1
from harness.raw_graphs import RawGraph

X = floats(2, 3)
EXAMPLES = [np.array([""], object)]


def rows():
    """The phrase and the exit code of each row. Warnings have no column for the code."""
    page = (ROOT / "docs/troubleshooting.md").read_text()
    found = re.findall(r"^\| `([^`]*)` \|(?: (\d) \|)?", page, re.M)
    return {phrase: int(code or 0) for phrase, code in found}


def convert(*args, **options):
    return run("convert", *args, **options)


def frozen(function, *flags, arrays=(X,), shapes=None):
    graph = Frozen(function, *arrays, shapes=shapes)
    return convert(graph.save(), *graph.flags, *flags)


def saved_model(*flags):
    module = tf.Module()
    module.negate = tf.function(lambda x: -x, input_signature=[tf.TensorSpec([3])])
    tf.saved_model.save(module, "saved")
    return convert("saved", *flags)


def file_of(text):
    Path("model.pb").write_text(text)
    return convert("model.pb")


def dense(x):
    return x @ v1.get_variable("w", [3, 4])


def several_checkpoints():
    for prefix in ("train/first", "train/second"):
        Trained(dense, X, prefix)
    Path("train/checkpoint").unlink()
    return convert("--checkpoint", "train")


def archive():
    with zipfile.ZipFile("model.pb", "w") as file:
        file.write(Frozen(tf.tanh, X).save("inside.pb"))
    return convert("model.pb")


def damaged_checkpoint():
    prefix = Trained(dense, X).prefix
    data = Path(f"{prefix}.data-00000-of-00001")
    data.write_bytes(data.read_bytes()[::-1])
    return convert("--checkpoint", prefix, "--outputs", "y")


def input_left_out():
    return convert(Frozen(tf.add, X, X).save(), "--inputs", "x0", "--outputs", "y0")


def misfit_input():
    graph = Frozen(lambda x: x @ floats(3, 2), X, shapes=[[None, None]])
    return convert(graph.save(), "--inputs", "x0[2,5]")


def free_filter():
    arrays = (floats(1, 2, 2, 1), floats(1, 1, 1, 1))
    shapes = [[None] * 4] * 2
    return frozen(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), arrays=arrays, shapes=shapes)


def little_address_space():
    os.truncate(Frozen(tf.tanh, X).save(), 2**30)
    limits = (2**30, 2**30)
    return convert("model.pb", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limits))


def foreign_domain():
    text = """<ir_version: 8, opset_import: ["": 15, "com.microsoft": 1]>
        fused (float[3] x) => (float[3] y) { y = com.microsoft.Inverse(x) }"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    return run("export", "model.onnx", "--to", "tflite")


def batch_statistics(x):
    return v1.nn.fused_batch_norm(x[None, None], floats(3), floats(3), is_training=True)[0]


def cudnn_lstm(x):
    state = np.zeros([1, 1, 1])
    return tf.raw_ops.CudnnRNN(input=x, input_h=state, input_c=state, params=np.ones(16))[0]


def noise_in_a_layer(x):
    with tf.name_scope("random_thing"):
        return 2 * x + tf.random.uniform([3])


def parsed_age(examples):
    return tf.io.parse_example(examples, {"age": tf.io.FixedLenFeature([], tf.float32)})["age"]


PROVOCATIONS = {
    "name one model": lambda: frozen(tf.tanh, "--checkpoint", "a", "--saved-model", "b"),
    "has no signature": lambda: saved_model("--signature_def", "other"),
    "has no graph tagged": lambda: saved_model("--tag", "other"),
    "holds several checkpoints": several_checkpoints,
    "found no likely outputs": lambda: convert(save(RawGraph().proto)),
    "The outputs also depend on": input_left_out,
    "Git LFS pointer": lambda: file_of("version https://git-lfs.github.com/spec/v1\n"),
    "web page": lambda: file_of("<!DOCTYPE html><html></html>"),
    "archive": archive,
    "checksum": damaged_checkpoint,
    "without a value": lambda: frozen(dense),
    "don't fit the inputs' shapes": misfit_input,
    "Unsupported ops": lambda: frozen(tf.io.read_file, arrays=[np.array("name", object)]),
    "can load onnxruntime-extensions": lambda: frozen(
        lambda x: tf.strings.to_hash_bucket_fast(x, 9), arrays=[np.array(["a"], object)]
    ),
    "To make the features the inputs": lambda: frozen(parsed_age, arrays=EXAMPLES),
    "drops the serialized Examples": lambda: frozen(
        lambda x: [parsed_age(x), x], "--features-as-inputs", arrays=EXAMPLES
    ),
    "It may help to give the inputs' shapes": free_filter,
    "The lowest opset that works": lambda: frozen(tf.sinh, "--opset", 7),
    "No opset has that in float64": lambda: frozen(cudnn_lstm, arrays=[np.ones([2, 1, 1])]),
    "draws at random": lambda: frozen(noise_in_a_layer, "--inference-mode"),
    "memory": little_address_space,
    "only ONNX's own domain": foreign_domain,
    "can't write": lambda: frozen(tf.tanh, "--output", "model.pb/model.onnx"),
    "is in training mode": lambda: frozen(batch_statistics),
    "the rank of the input": lambda: frozen(tf.tanh, shapes=[None]),
    "no output depends on the input": lambda: frozen(lambda x, y: -x, arrays=(X, X)),
    "has no effect": lambda: frozen(tf.tanh, "--target", "rs6"),
}


def test_each_row_is_provoked():
    assert PROVOCATIONS.keys() == rows().keys()


@pytest.mark.parametrize("phrase", PROVOCATIONS)
def test_the_row_is_true(phrase):
    result = PROVOCATIONS[phrase]()
    assert result.returncode == rows()[phrase], result.stderr
    assert re.search(rf"\b{re.escape(phrase)}\b", result.stderr), result.stderr
