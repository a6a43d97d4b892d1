"""model.json and its shards: where they may lie, and what is said of damage."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from harness.converter import Model, assert_same, convert, refusal, run
from harness.graphs import floats
from loader.tfjs.tfjs_files import TfjsModel, dense, edit_json

X = floats(2, 3)
SOURCE = TfjsModel(dense)


def assert_converts(*args):
    assert_same(convert(*args)(X), SOURCE.expected({"x:0": X}))


def set_paths(path, *shards):
    edit_json(path, lambda model: model["weightsManifest"][0].update(paths=shards))


@pytest.mark.parametrize("shard_size", [1, 7, 60])
def test_shards_may_end_anywhere(shard_size):
    assert_converts(SOURCE.save(shard_size=shard_size))


def test_several_groups_and_an_empty_shard():
    def regroup(model):
        weights, bias = model["weightsManifest"][0]["weights"]
        model["weightsManifest"] = [
            {"paths": ["shard1.bin", "empty.bin"], "weights": [bias]},
            {"paths": ["empty too.bin", "shard0.bin"], "weights": [weights]},
            {"paths": [], "weights": []},
        ]

    edit_json(SOURCE.save(shard_size=60), regroup)
    for name in "empty.bin", "empty too.bin":
        Path("web", name).touch()
    assert_converts("web")


@pytest.mark.parametrize("args", [["web"], ["web/"], ["web/model.json"], ["--tfjs", "web"]])
def test_model_is_named_after_its_folder(args):
    SOURCE.save()
    assert run("convert", *args).returncode == 0
    assert_same(Model("web.onnx")(X), SOURCE.expected({"x:0": X}))


def test_from_inside_the_folder_and_under_another_name():
    SOURCE.save(".").rename("net.txt")
    assert_converts("net.txt")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_saved_on_windows(encoding):
    path = SOURCE.save()
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding, newline="\r\n")
    assert_converts(path)


def test_sizes_with_a_decimal_point():
    path = SOURCE.save()
    path.write_text(path.read_text().replace('"shape": [3, 5]', '"shape": [3.0, 5.0]'))
    assert "5.0]" in path.read_text()
    assert_converts(path)


def gzip_all():
    for file in SOURCE.save(shard_size=50).parent.iterdir():
        file.write_bytes(gzip.compress(file.read_bytes()))


@pytest.mark.parametrize("path", ["web", "web/model.json"])
def test_gzipped_files(path):
    gzip_all()
    assert_converts(path)


@pytest.mark.parametrize("name", ["model.json", "shard0.bin"])
@pytest.mark.parametrize("cuts", [False, True])
def test_damaged_gzip(name, cuts):
    gzip_all()
    content = bytearray(Path("web", name).read_bytes())
    content[30] ^= 1
    Path("web", name).write_bytes(content[:30] if cuts else content)
    message = refusal(3, "web")
    assert name in message and "download" in message and "unpack it" not in message


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08\x3f", b"\x1f\x8b\x08\x04", b"PK\3\4"])
def test_weights_that_start_like_an_archive(start):
    source = TfjsModel(dense)
    source.weights["w"].reshape(-1).view("uint8")[:4] = list(start)
    expected = source.expected({"x:0": X, "w:0": source.weights["w"]})
    assert_same(convert(source.save())(X), expected)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (Path.unlink, "shard1.bin is missing"),
        (lambda shard: shard.write_bytes(shard.read_bytes()[:-1]), "have fewer bytes"),
        (lambda shard: shard.write_bytes(shard.read_bytes() + b"\0"), "have more bytes"),
        (lambda shard: shard.write_bytes(b""), "shard1.bin is empty"),
        (lambda shard: shard.write_text("version https://git-lfs.github.com"), "git lfs pull"),
        (lambda shard: shard.write_text("<!DOCTYPE html>404"), "shard1.bin is a web page"),
        (lambda shard: (shard.unlink(), shard.mkdir()), "shard1.bin is a folder"),
        (lambda shard: (shard.unlink(), os.mkfifo(shard)), "shard1.bin is a pipe"),
    ],
    ids=["missing", "short", "long", "empty", "pointer", "page", "folder", "pipe"],
)
def test_damaged_shard(damage, cause):
    path = SOURCE.save(shard_size=30)
    damage(Path("web/shard1.bin"))
    message = refusal(3, path)
    assert cause in message and message.count("; ") == 1


@pytest.mark.parametrize("again", ["shard0.bin", "./shard0.bin"])
def test_shard_that_is_listed_twice(again):
    set_paths(SOURCE.save(shard_size=40), "shard0.bin", again)
    assert "twice" in refusal(3, "web")


def test_shard_in_a_folder_below():
    set_paths(SOURCE.save(), "./weights/all")
    os.renames("web/shard0.bin", "web/weights/all")
    assert_converts("web")


@pytest.mark.parametrize(
    "name",
    ["../outside", "{}/outside", "link", "linked/outside", "../web2/outside", "file://{}/outside"],
)
@pytest.mark.parametrize("is_pipe", [False, True])
def test_shard_may_not_leave_the_folder(name, is_pipe):
    """Opening the pipe would block, and the file would fit."""
    path = SOURCE.save()
    Path("web2").mkdir()
    for outside in "outside", "web2/outside":
        os.mkfifo(outside) if is_pipe else shutil.copy("web/shard0.bin", outside)
    Path("web/link").symlink_to("../outside")
    Path("web/linked").symlink_to("..")
    set_paths(path, name.format(Path.cwd()))
    message = refusal(3, path)
    assert "lies outside the model's folder; copy it beside model.json" in message


def test_links_into_a_download_cache():
    SOURCE.save("blobs")
    Path("web").mkdir()
    for name in os.listdir("blobs"):
        Path("web", name).symlink_to(f"../blobs/{name}")
    assert_converts("web")


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("target", ["web/model.json", "web/shard0.bin", "web/shard1.bin", "link"])
@pytest.mark.parametrize(
    "command",
    [
        "convert web --output",
        "convert web --report",
        "convert web --output_frozen_graph",
        "freeze web --output",
    ],
)
def test_no_output_replaces_a_file_of_the_model(command, target, is_whole):
    SOURCE.save(shard_size=30)
    Path("link").symlink_to("web/shard0.bin")
    if not is_whole:
        Path("web/shard2.bin").unlink()
    before = {file: file.read_bytes() for file in Path("web").iterdir()}
    assert run(*command.split(), target).returncode in (2, 3)
    assert {file: file.read_bytes() for file in Path("web").iterdir()} == before


@pytest.mark.parametrize(
    ("content", "exit_code", "cause"),
    [
        (b"", 3, "is empty"),
        (SOURCE.files()["model.json"][:-40], 3, "download the whole model again"),
        (SOURCE.files()["shard0.bin"], 3, "is no JSON object; give the model's model.json"),
        (b'{"error": "not found"}', 3, "no TensorFlow.js model"),
        (b'{"modelTopology": {}}', 3, "has no nodes"),
        (b'{"modelTopology": {"node": ' + b"[" * 10**5 + b"]" * 10**5 + b"}}", 3, "no object"),
        (
            b'{"modelTopology": {"class_name": "Sequential"}}',
            3,
            'lacks a "class_name" or a "config"',
        ),
    ],
    ids=["empty", "cut", "shard", "reply", "no nodes", "deep", "layers"],
)
def test_something_else_than_a_graph_model(content, exit_code, cause):
    Path("model.json").write_bytes(content)
    assert cause in refusal(exit_code, "--tfjs", "model.json")


@pytest.mark.parametrize(
    ("change", "exit_code", "cause"),
    [
        ({"name": "other"}, 3, "weightsManifest lacks its value"),
        ({"shape": [3, 5.5]}, 3, "shape of the weight w"),
        ({"shape": [-3, -5]}, 3, "shape of the weight w"),
        ({"shape": [2**40]}, 3, "fewer bytes"),
        ({"shape": [2**40], "dtype": "string"}, 3, "fewer bytes"),
        ({"dtype": "int4"}, 4, "type int4"),
        ({"quantization": {"dtype": "uint8"}}, 3, "'scale' not found"),
    ],
)
def test_damaged_manifest(change, exit_code, cause):
    edit_json(SOURCE.save(), lambda model: model["weightsManifest"][0]["weights"][0].update(change))
    assert cause in refusal(exit_code, "web")
