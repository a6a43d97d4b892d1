"""An output replaces only a file of its own kind, and a default name only one that we wrote."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from harness.converter import BINARY, run
from harness.graphs import Frozen, floats, v1
from tensorflow.lite.tools import flatbuffer_utils

X = floats(2, 3)


def network(seed):
    return Frozen(lambda x: tf.tanh(x @ floats(3, 4 + seed, seed=seed)), X)


def succeeds(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(*arguments, words):
    before = contents()
    result = run(*arguments)
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert contents() == before


def test_a_round_trip_keeps_the_users_models():
    succeeds("convert", network(0).save())
    assert_refused("export", "model.onnx", "--to", "graphdef", words="model.pb was not written by")
    succeeds("export", "model.onnx", "--to", "graphdef", "--dry-run")
    edited = onnx.load("model.onnx")
    edited.graph.name = "mine"
    onnx.save(edited, "model.onnx")
    succeeds("export", "model.onnx", "--output", "model.pb")
    assert_refused("convert", "model.pb", words="model.onnx was not written by")
    succeeds("convert", "model.pb", "--output", "model.onnx")


DEFAULT_NAMES = {
    "model.onnx": ["convert", "model.pb"],
    "model.frozen.pb": ["freeze", "model.pb"],
    "source.pb": ["export", "source.onnx", "--to", "graphdef"],
    "source.tflite": ["export", "source.onnx", "--to", "tflite"],
    "dump/00-lowering.ir": ["convert", "model.pb", "--dump-ir", "dump"],
}


@pytest.mark.parametrize("name", DEFAULT_NAMES)
def test_a_default_name_replaces_only_our_own_output(name):
    written = set()
    for seed in range(2):
        succeeds("convert", network(seed).save(), "--output", "source.onnx")
        succeeds(*DEFAULT_NAMES[name])
        written.add(Path(name).read_bytes())
    assert len(written) == 2
    others = [b"notes", network(0).graph.as_graph_def().SerializeToString()]
    if name.endswith((".onnx", ".tflite")):
        others.append(Path(name).read_bytes().replace(b"tf2onnx-cpp", b"another-one"))
    for content in others:
        Path(name).write_bytes(content)
        assert_refused(*DEFAULT_NAMES[name], words=f"{name} was not written by")


def test_a_default_name_keeps_an_export_that_the_user_has_edited():
    succeeds("convert", network(0).save(), "--output", "source.onnx")
    for name in ("source.pb", "source.tflite"):
        succeeds(*DEFAULT_NAMES[name])
    graph_def = v1.GraphDef.FromString(Path("source.pb").read_bytes())
    graph_def.node.add(name="mine", op="NoOp")
    Path("source.pb").write_bytes(graph_def.SerializeToString())
    model = flatbuffer_utils.read_model("source.tflite")
    model.subgraphs[0].name = b"mine"
    flatbuffer_utils.write_model(model, "source.tflite")
    for name in ("source.pb", "source.tflite"):
        assert_refused(*DEFAULT_NAMES[name], words="or has been changed since")


def test_files_beside_the_output_replace_none_of_the_users():
    module = tf.Module()
    module.total = tf.Variable(X)
    step = tf.function(lambda x: module.total.assign_add(x)).get_concrete_function(X)
    tf.saved_model.save(module, "counter", step)
    for _ in range(2):
        succeeds("convert", "counter")
    succeeds("convert", "counter", "--reset-state")
    assert not Path("counter.onnx.state.npz").exists()
    np.savez("counter.onnx.state.npz", total=X)
    succeeds("convert", "counter", "--reset-state")
    assert_refused("convert", "counter", words="counter.onnx.state.npz was not written by")

    source = Frozen(lambda x: tf.numpy_function(np.sort, [-x], tf.float32), X).save()
    Path("model.onnx.partial.onnx").write_text("mine")
    assert "was not written by" in run("convert", source, "--continue_on_error").stderr
    assert Path("model.onnx.partial.onnx").read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "own"),
    [
        (["convert", "model.pb", "--output"], "other.onnx"),
        (["convert", "model.pb", "--output_frozen_graph"], "other.pb"),
        (["freeze", "model.pb", "--output"], "other.pb"),
        (["export", "model.onnx", "--to", "graphdef", "--output"], "other.pb"),
        (["export", "model.onnx", "--to", "tflite", "--output"], "other.tflite"),
        (["convert", "model.pb", "--report"], "report.json"),
        (["convert", "--report"], None),
        (["export", "--report"], None),
        (["verify", "--report"], None),
        (["verify", "model.pb", "--onnx", "model.onnx", "--html"], None),
        (["verify", "model.pb", "--onnx", "model.onnx", "--save-data"], None),
    ],
)
def test_a_flag_replaces_only_its_own_kind(command, own):
    succeeds("convert", network(0).save(), "--report", "report.json")
    succeeds("export", "model.onnx", "--output", "other.tflite")
    shutil.copy("model.pb", "other.pb")
    shutil.copy("model.onnx", "other.onnx")
    shutil.copy("other.tflite", "misnamed.onnx")
    Path("settings.json").write_text('{"format_version": 1}')
    Path("index.html").write_text("<!DOCTYPE html>")
    np.savez("inputs.npz", x=X)
    os.symlink("settings.json", "link")
    names = {"other.pb", "other.onnx", "other.tflite", "settings.json", "index.html", "inputs.npz"}
    names |= {"link"} if own == "other.tflite" else {"link", "misnamed.onnx"}
    for name in names - {own}:
        assert_refused(*command, name, words=f"{name} is not a")
    if own:
        Path("empty").touch()
        succeeds(*command, own)
        succeeds(*command, "empty")
        assert Path("empty").stat().st_size > 0


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_an_open_file_is_appended_to(name):
    os.symlink("/dev/stdout", "link")
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([BINARY, "convert", network(0).save(), "--report", name], stdout=log)
    earlier, report = Path("log").read_text().split("\n", 1)
    assert (earlier, json.loads(report)["status"]) == ("earlier", "ok")
    assert_refused("convert", "model.pb", "--report", "log", words="log is not a report")
