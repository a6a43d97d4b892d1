import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import BINARY, NEWEST_OPSET, ROOT, Model, assert_same, convert, refusal, run
from harness.graphs import Frozen, floats

X = floats(2, 3)


@pytest.fixture
def dense():
    graph = Frozen(lambda x: tf.nn.relu(x @ floats(3, 500)), X)
    Path("models").mkdir()
    graph.save("models/x.pb")
    return graph


def test_writes_beside_the_user_and_says_a_few_lines(dense):
    result = run("convert", "--graphdef", "models/x.pb", *dense.flags, "--opset", 11)
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.splitlines() == [
        "input     x0:0  float32[2,3]",
        "output    y0:0  float32[2,500]",
        "wrote     x.onnx (opset 11, 2 nodes, 6.2 kB)",
    ]
    assert sorted(os.listdir()) == ["models", "x.onnx"]
    assert_same(Model("x.onnx")(X), dense.expected())


def test_quiet_and_verbose(dense):
    assert run("convert", "models/x.pb", "-q").stderr == ""
    assert "after lowering" in run("convert", "models/x.pb", "-v").stderr


def test_colour_only_on_a_terminal():
    assert "\x1b" not in run("convert", "absent.pb").stderr
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "convert", "absent.pb"], stderr=theirs, env={"TERM": "xterm"})
    assert b"\x1b[" in os.read(ours, 1000)


def test_the_same_input_gives_the_same_bytes():
    for name in "ab":
        assert run("convert", ROOT / "examples/tiny_cnn.pb", "--output", name).returncode == 0
    assert Path("a").read_bytes() == Path("b").read_bytes()


@pytest.mark.parametrize("opset", range(7, NEWEST_OPSET + 1))
def test_every_opset_loads(dense, opset):
    model = convert("models/x.pb", "--opset", opset)
    assert model.opset == opset
    assert_same(model(X), dense.expected())


def test_the_opset_is_raised_only_when_it_is_not_given(dense):
    assert convert("models/x.pb").opset == 15
    graph = Frozen(lambda word: word + word, np.array(["a"], object))
    model = convert(graph.save())
    assert model.opset == 20
    assert "using opset 20 instead of 15" in model.messages
    assert "use --opset 20" in refusal(4, "model.pb", "--opset", 17)


def test_all_unsupported_ops_are_reported_with_a_cut_that_works():
    def network(text):
        x = tf.io.decode_raw(text, tf.float32, name="decoded")
        for _ in range(3):
            x = tf.tanh(x * 2)
        x = tf.add(x, 1, name="scores")
        return [tf.numpy_function(np.sort, [x], tf.float32, name=name) for name in "ab"]

    graph = Frozen(network, np.array([b"abcd"], object))
    message = refusal(4, graph.save())
    assert "DecodeRaw: not supported (1 node: decoded)" in message
    assert "PyFunc: not supported (2 nodes, such as a)" in message
    flags = shlex.split(re.search(r"(--inputs .*?)  \(keeps", message)[1])
    assert flags == ["--inputs", "decoded:0", "--outputs", "scores:0"]
    assert convert("model.pb", *flags).ops["Tanh"] == 3


def test_a_failure_leaves_the_earlier_output(dense):
    Path("x.onnx").write_text("earlier")
    assert run("convert", "models/x.pb", "--outputs", "absent").returncode == 2
    assert Path("x.onnx").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        ([], 2, "name a command"),
        (["convert"], 2, "name one model"),
        (["convert", "models/x.pb", "--what"], 2, "--what"),
        (["convert", "models/x.pb", "--output_frozen_graph", "./x.onnx"], 2, "the same file"),
        (["convert", "models/x.pb", "--opset", 6], 2, "from 7 to 28"),
        (["convert", "models/x.pb", "--opset", 29], 2, "from 7 to 28"),
        (["convert", "models/x.pb", "--output", "models/x.pb"], 2, "the model itself"),
        (["convert", "models/x.pb", "--output", "absent/x.onnx"], 6, "absent/x.onnx"),
        (["convert", "models/x.pb", "--output", "models"], 6, "models"),
    ],
)
def test_exit_codes(dense, arguments, exit_code, words):
    result = run(*arguments)
    assert result.returncode == exit_code
    assert words in result.stderr
