"""Files that must not be overwritten, and names that must not be obeyed."""

import os
import re
import subprocess
from pathlib import Path

import onnx
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.converter import BINARY, convert, inspect, run
from harness.damage import patch_file
from harness.graphs import Frozen, floats, save, v1

X = floats(2, 3)
SHARD = "train/model.ckpt.data-00000-of-00001"


@pytest.fixture
def trained():
    return Trained(lambda x: x @ v1.get_variable("w", [3, 3]), X)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        ["convert", "--verify", "--data", "data.npz", "--output"],
        ["convert", "--verify", "--data", "data.npz", "--output_frozen_graph"],
        ["convert", "--verify", "--data", "data.npz", "--opset", 1, "--report"],
        ["convert", "--data", "data.npz", "--what", "--report"],
        ["verify", "--data", "data.npz", "--onnx", "converted.onnx", "--html"],
        ["verify", "--data", "data.npz", "--onnx", "converted.onnx", "--save-data"],
        ["verify", "--data", "data.npz", "--onnx", "converted.onnx", "--report"],
        ["freeze", "--output"],
    ],
)
def test_no_output_replaces_an_input(trained, command):
    convert("train")
    inputs = [SHARD, "train/model.ckpt.meta", "train/model.ckpt.index", "train/checkpoint"]
    inputs += [patch_file(), *({"data.npz", "converted.onnx"} & set(command))]
    Path("data.npz").write_text("data")
    for number, path in enumerate(list(inputs)):
        os.symlink(path, f"link{number}")
        inputs.append(f"link{number}")
    before = contents()
    for path in inputs:
        result = run(*command, path, "--checkpoint", "train/", "--patch", "patch.json")
        assert result.returncode == 2, result.stderr
    assert contents() == before


def test_outputs_do_not_replace_each_other_or_come_through_dumps(trained):
    convert("train")
    os.mkdir("dump")
    os.symlink(f"../{SHARD}", "dump/00-lowering.ir")
    before = contents()
    clash = run("convert", "train", "-o", "converted.onnx", "--report", "./converted.onnx")
    assert (clash.returncode, "are the same file" in clash.stderr) == (2, True)
    assert run("convert", "train", "--dump-ir", "dump").returncode == 2
    assert contents() == before


def test_trailing_slashes_and_spaces_after_commas(trained):
    for path in ("train/", "train//", "./train/."):
        assert run("convert", "--checkpoint", path).returncode == 0
        os.remove("train.onnx")
    Frozen(tf.add, X, X, shapes=[None, None]).save()
    model = convert("model.pb", "--inputs", "x1:0[n, 3], x0:0 [n, 3]", "--rename-inputs", "a, b")
    assert model.inputs == {"a": ["n", 3], "b": ["n", 3]}


def graph_with_input(name, op="Neg"):
    graph_def = Frozen(tf.negative, X).graph.as_graph_def()
    graph_def.node[0].name = graph_def.node[1].input[0] = name
    graph_def.node[1].op = op
    return graph_def


FORGERY = "\x1b]0;title\x07\r\x9b2J\u202e\u2028\nforged"


def assert_harmless(*arguments):
    result = subprocess.run([BINARY, *arguments], capture_output=True)
    printed = (result.stdout + result.stderr).decode()
    assert "title" in printed
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2028]|\nforged", printed)


@pytest.mark.parametrize("op", ["Neg", f"Odd{FORGERY}"])
def test_names_neither_drive_the_terminal_nor_pass_for_our_lines(op):
    save(graph_with_input(f"x{FORGERY}", op))
    for flags in (
        ["convert", "-v"],
        ["freeze"],
        ["inspect"],
        ["inspect", "--nodes", "*"],
        ["inspect", "--json"],
    ):
        assert_harmless(*flags, "model.pb")


def test_errors_keep_a_name_on_its_line():
    graph_def = graph_with_input(f"x{FORGERY}")
    assert_harmless("convert", save(graph_def), "--inputs", "absent")
    graph_def.node.add().CopyFrom(graph_def.node[0])
    assert_harmless("convert", save(graph_def))
    model = onnx.load(convert(Frozen(tf.negative, X).save()).path)
    model.graph.node[0].input[0] = f"x{FORGERY}"
    onnx.save(model, "forged.onnx")
    assert_harmless("export", "forged.onnx", "--to", "tflite")


def test_bytes_that_are_no_text_are_spelled_out():
    result = subprocess.run([BINARY, "inspect", b"\x9b2J \xc3\xa9\xc3"], capture_output=True)
    assert r"\x9b2J é\xc3" in result.stderr.decode()


@pytest.mark.parametrize("name", ["it's $(touch gone) `x` *", "-x", "tab\there\x1b"])
def test_the_command_that_inspect_prints_can_be_pasted(name):
    path = save(graph_with_input(name), f"./{name}.pb")
    command = run("inspect", path).stdout.splitlines()[-1]
    assert command == inspect(path)["convert_command"]
    environment = {"PATH": f"{Path(BINARY).parent}:{os.defpath}"}
    assert subprocess.run(["bash", "-c", command], env=environment).returncode == 0
    assert sorted(os.listdir()) == [f"{name}.onnx", f"{name}.pb"]
