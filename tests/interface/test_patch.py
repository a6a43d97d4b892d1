from pathlib import Path

import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, inspect, refusal, run
from harness.damage import patch_file
from harness.graphs import Frozen, floats

X = floats(2, 3, 4)
MEAN = {"node": "pool/Mean", "inputs": {"1": [2]}, "attributes": {"keep_dims": True}}


def network(x, axes=(1,), keep=False, alpha=0.25):
    shared = tf.constant([1], name="axes")
    mean = tf.reduce_mean(x, shared if axes == (1,) else axes, keep, name="pool/Mean")
    return tf.nn.leaky_relu(mean, alpha, name="leaky"), tf.reduce_max(x, shared)


@pytest.fixture(autouse=True)
def model(in_scratch_folder):
    Frozen(network, X).save()


def test_changes_attributes_and_only_this_use_of_a_constant():
    patch = patch_file(MEAN, {"node": "leaky:0", "attributes": {"alpha": 2}})
    expected = Frozen(lambda x: network(x, [2], True, 2.0), X).expected()
    assert_same(convert("model.pb", "--patch", patch)(X), expected)
    assert run("freeze", "model.pb", "--patch", patch).returncode == 0
    assert_same(convert("model.frozen.pb")(X), expected)
    assert inspect("model.pb", "--patch", patch)["convert_command"].endswith(f"--patch {patch}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(encoding):
    text = Path(patch_file(MEAN)).read_text()
    Path("windows.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert convert("model.pb", "--patch", "windows.json").outputs["y0:0"] == [2, 3, 1]


def test_a_patch_without_effect_is_pointed_out():
    model = convert("model.pb", "--outputs", "y1", "--patch", patch_file(MEAN))
    assert "the patch of pool/Mean has no effect" in model.messages


@pytest.mark.parametrize(
    ("patch", "exit_code", "words"),
    [
        ({"node": "pool/mean", "inputs": {"1": 0}}, 2, "did you mean pool/Mean?"),
        ({"node": "leaky", "attributes": {"alfa": 1}}, 2, "there are T, alpha"),
        ({"node": "leaky", "attributes": {"alpha": "1"}}, 2, '"1" is not a value of type float32'),
        ({"node": "leaky", "attributes": {"T": "int32"}}, 2, "can't be patched"),
        ({"node": "leaky", "inputs": {"0": 1}}, 2, "pool/Mean:0 is not constant"),
        ({"node": "pool/Mean", "inputs": {"2": 1}}, 2, "0 (x0:0), 1 (axes:0)"),
        ({"node": "pool/Mean", "inputs": {"1": 1.5}}, 2, "not a value of type int32"),
        ({"node": "pool/Mean", "inputs": {"1": 2**32 + 1}}, 2, "not a value of type int32"),
        ({"node": "pool/Mean", "inputs": {"1": [[1], 2]}}, 2, "not a list of 1"),
        ({"node": "pool/Mean", "inputs": {"1": 1, "axes": 2}}, 2, "patched twice"),
        ({"node": "pool/Mean", "input": {"1": 1}}, 3, "did you mean inputs?"),
        ({"node": "pool/Mean"}, 3, 'needs "attributes" or "inputs"'),
    ],
)
def test_wrong_patches(patch, exit_code, words):
    message = refusal(exit_code, "model.pb", "--patch", patch_file(patch))
    assert "patch.json: patch 1: " in message
    assert words in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\r\n"format_version": 1,\r\n"patches": [,]\r\n}', "line 3"),
        ('{"patches": []}', 'add "format_version": 1'),
        ('{"format_version": 2, "changes": []}', "its format_version is 2"),
        ('{"format_version": 1, "patches": [], "patches": []}', '"patches" twice'),
        ("[" * 10_000, "nests too deep"),
        ("", "line 1"),
    ],
    ids=range(6),
)
def test_wrong_files(text, words):
    Path("patch.json").write_text(text)
    assert words in refusal(3, "model.pb", "--patch", "patch.json")
