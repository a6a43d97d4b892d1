"""Data files, the page, and the Python that does the work."""

import os
import shutil
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import BINARY, convert, run
from harness.damage import damage_weight
from harness.graphs import Frozen, floats

X = floats(2, 8)


@pytest.fixture
def graph():
    graph = Frozen(lambda x: tf.tanh(tf.matmul(x, floats(8, 8), name="dense")), X)
    convert(graph.save())
    return graph


def program(path, text):
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o700)
    return f"./{path}"


def python_without(package):
    Path("hooks").mkdir(exist_ok=True)
    Path("hooks/sitecustomize.py").write_text(f"import sys; sys.modules[{package!r}] = None")
    return program("lacking", f'PYTHONPATH=hooks exec {sys.executable} "$@"')


def test_saved_data_needs_neither_tensorflow_nor_the_source(verify, graph):
    for _ in range(2):  # Each replaces what it wrote before.
        verify("model.pb", "--onnx", "converted.onnx", "--save-data", "data.npz", "--html", "page")
    data = np.load("data.npz")
    np.testing.assert_allclose(data["out/y0:0"], graph.expected(data["in/x0:0"])[0], 1e-5)
    flags = ["--data", "data.npz", "--python", python_without("tensorflow")]
    assert run("verify", "model.pb", "--onnx", "converted.onnx", *flags).returncode == 0
    assert run("verify", "--onnx", damage_weight("converted.onnx", "dense"), *flags).returncode == 5


def test_real_inputs_by_their_plain_names(verify, graph):
    np.savez("real.npz", x0=X.astype(np.float64))
    verify("model.pb", "--onnx", "converted.onnx", "--data", "real.npz", "--save-data", "all.npz")
    np.testing.assert_allclose(np.load("all.npz")["out/y0:0"], graph.expected()[0], 1e-5)


@pytest.mark.parametrize(
    ("arrays", "exit_code", "words"),
    [
        ({"x1": X}, 2, "did you mean x0:0"),
        ({"y0": X}, 2, "lacks an array for the input x0:0"),
        ({"x0": X[0]}, 3, "has the shape [8], but the model takes [2,8]"),
        ({"x0": X.astype(str)}, 3, "not of the type float32"),
        ({"x0": X.astype(object)}, 3, "astype(str)"),
        ({"x0": X, "format_version": 2}, 3, "format_version 2"),
    ],
)
def test_wrong_data(verify, graph, arrays, exit_code, words):
    np.savez("data.npz", **arrays)
    flags = ["--onnx", "converted.onnx", "--data", "data.npz", "--html", "page.html"]
    assert words in verify("model.pb", *flags, exit_code=exit_code).stderr
    assert not Path("page.html").exists()


def test_says_what_to_install(graph):
    def message(python):
        result = run("verify", "model.pb", "--onnx", "converted.onnx", "--python", python)
        assert result.returncode == 2
        return result.stderr

    for package in ("tensorflow", "onnxruntime"):
        assert f"-m pip install {package}\n" in message(python_without(package))
    assert "can't run ./absent" in message("./absent")
    assert "is no Python" in message("true")


def test_the_same_files_anywhere_from_a_copy_of_the_binary(python, graph):
    """The one run that starts TensorFlow from cold, so that it reads the settings."""
    outputs = {
        "--html": "page.html",
        "--save-data": "data.npz",
        "--report": "r.json",
        "-o": "m.onnx",
    }
    flags = ["convert", "model.pb", "--verify", "--layers", *sum(outputs.items(), ())]
    first = run(*flags, "--python", python)
    elsewhere = Path("ünï cödé").absolute()
    (elsewhere / ".keras").mkdir(parents=True)
    (elsewhere / ".keras/keras.json").write_text('{"backend": "torch", "floatx": "float16"}')
    (elsewhere / "numpy.py").write_text("raise SystemExit(1)")
    for file in (BINARY, "model.pb"):
        shutil.copy(file, elsewhere)
    second = subprocess.run(
        [f"./{Path(BINARY).name}", *flags, "--python", sys.executable],
        cwd=elsewhere,
        env={
            "HOME": elsewhere,
            "TMPDIR": elsewhere,
            "LC_ALL": "de_DE.ISO-8859-1",
            "PATH": os.defpath,
        },
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
        capture_output=True,
        text=True,
    )
    assert (second.returncode, second.stdout, second.stderr) == (0, first.stdout, first.stderr)
    for name in outputs.values():
        assert (elsewhere / name).read_bytes() == Path(name).read_bytes()
    assert not list(elsewhere.glob("tf2onnx-??????"))


def test_an_interrupt_leaves_nothing_behind(graph):
    Path("scratch").mkdir()
    python = program("interrupting", "kill -TERM $PPID; exec sleep 100")
    flags = ["--onnx", "converted.onnx", "--python", python]
    result = run("verify", "model.pb", *flags, env={**os.environ, "TMPDIR": "scratch"})
    assert (result.returncode, os.listdir("scratch")) == (-signal.SIGTERM, [])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_and_names_stay_text(verify, graph):
    name = '</td><script>alert("$x")</script><img src=x>'
    convert("model.pb", "--rename-outputs", name)
    damaged = damage_weight("converted.onnx", "dense")
    verify("model.pb", "--onnx", damaged, "--layers", "--html", "page.html", exit_code=5)
    page = Page("page.html")
    assert name in page.texts
    assert any(text.startswith("damaged.onnx differs from TensorFlow") for text in page.texts)
    assert [page.tags.count(tag) for tag in ("script", "img", "circle", "tr")] == [1, 0, 2, 3]
    assert not page.attributes & {"src", "href"}
