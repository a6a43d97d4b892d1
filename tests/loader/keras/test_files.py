"""The containers of a Keras model, and what is said of those that lack a part."""

import json
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness.converter import BINARY, Model, assert_same, convert, inspect, refusal, run
from harness.keras_cases import keras_of, predict, save
from loader.keras.containers import (
    X,
    members_of,
    saved_bytes,
    two_layers,
    write_folder,
    write_legacy,
    write_zip,
)

WEIGHTS = "model.weights.h5"


def assert_converts(*args, source=None):
    assert_same(convert(*args)(X), predict(source or two_layers(), [X]))


def write_architecture(generation=3, encoding="utf-8"):
    text = two_layers(generation).to_json(indent=1)
    Path("net.json").write_text(text, encoding, newline="\r\n")
    return "net.json"


def sharded_members():
    """With 40 bytes to a shard, each layer is spread over two."""
    Path("shards").mkdir()
    two_layers().save_weights("shards/model.weights.json", max_shard_size=40 / 2**30)
    shards = {path.name: path.read_bytes() for path in Path("shards").iterdir()}
    assert len(shards) == 5
    return {name: part for name, part in members_of().items() if name != WEIGHTS} | shards


@pytest.mark.parametrize("generation", [3, 2])
@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_content_counts_and_not_the_name(name, generation):
    Path("net.pb").write_bytes(saved_bytes(name, generation))
    assert run("convert", "net.pb").returncode == 0
    assert_same(Model("net.onnx")(X), predict(two_layers(generation), [X]))
    assert inspect("net.pb")["format"] == "Keras"


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_model_from_a_pipe(name):
    command = [BINARY, "convert", "--keras", "/dev/stdin", "--output", "piped.onnx"]
    subprocess.run(command, input=saved_bytes(name), check=True)
    assert_same(Model("piped.onnx")(X), predict(two_layers(), [X]))


def test_folder_that_keras_writes():
    two_layers().save("net.v2", zipped=False)
    assert run("convert", "net.v2/").returncode == 0
    assert_same(Model("net.v2.onnx")(X), predict(two_layers(), [X]))


@pytest.mark.parametrize("top", ["", "my model/", "a\\b\\"])
def test_zipped_again(top):
    members = {top + name: part for name, part in reversed(members_of().items())}
    assert_converts(write_zip(members | {"__MACOSX/._config.json": b"\0"}, zipfile.ZIP_DEFLATED))


def test_archive_with_64_bit_sizes():
    with zipfile.ZipFile("model.keras", "w") as archive:
        for name, part in members_of().items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(part)
    assert_converts("model.keras")


def test_sharded_weights():
    members = sharded_members()
    assert_converts(write_zip(members))
    assert_converts(write_folder(members))
    assert_converts(write_architecture(), "--weights", "shards/model.weights.json")
    assert "holds only weights" in refusal(3, "shards/model.weights.json")
    Path("model/model_00002.weights.h5").unlink()
    assert "model_00002.weights.h5, which is missing" in refusal(3, "model")
    shutil.copy("model/model_00001.weights.h5", "model/model_00002.weights.h5")
    assert "is there twice" in refusal(3, "model")


def test_shard_in_another_folder_is_not_read():
    members = sharded_members()
    members["model.weights.json"] = members["model.weights.json"].replace(b'"model_', b'"../model_')
    assert "names of files beside it" in refusal(3, write_folder(members))


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_paths_of_keras_2_13(separator):
    """It counts a layer with weights twice, and on Windows it writes backslashes."""
    keras = keras_of(2)
    x = keras.Input([1], dtype="string")
    branches = []
    for words in ["a", "b", "b"], ["a", "a", "b"], ["b"]:
        lookup = keras.layers.StringLookup(output_mode="one_hot")
        lookup.adapt(words)
        branches.append(keras.layers.Dense(2)(lookup(x)))
    model = keras.Model(x, branches)
    write_folder(members_of(save(model, Path("model.keras")).read_bytes()))

    def older(name):
        name = name.replace("_2", "_4").replace("_1", "_2")
        return f"_layer_checkpoint_dependencies{separator}{name}"

    with h5py.File(Path("model", WEIGHTS), "r+") as file:
        for name in list(file["layers"]):
            file.move(f"layers/{name}", older(name))
    members = {
        re.sub(r"layers/(\w+)", lambda found: older(found[1]), name): part
        for name, part in members_of(Path("model.keras").read_bytes()).items()
    }
    path = write_zip(members | {WEIGHTS: Path("model", WEIGHTS).read_bytes()})
    words = np.array([["a"], ["b"], ["c"]], object)
    assert_same(convert(path)(words), predict(model, [words]))


@pytest.mark.parametrize(
    ("generation", "name"),
    [(3, "a.weights.h5"), (3, "whole.keras"), (3, "whole.h5"), (2, "a.h5"), (2, "a.weights.h5")],
)
def test_weights_of_a_model_whose_layers_had_other_names(generation, name):
    other = two_layers(generation, seed=1)
    save(other, name) if name.startswith("whole") else other.save_weights(name)
    assert_converts(write_architecture(generation), "--weights", name, source=other)
    for whole in "model.keras", "model.h5":
        Path(whole).write_bytes(saved_bytes(whole, generation))
        assert_converts(whole, "--weights", name, source=other)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_architecture_saved_on_windows(encoding):
    two_layers().save_weights(WEIGHTS)
    assert_converts(write_architecture(encoding=encoding), "--weights", WEIGHTS)


def test_each_half_of_a_model_names_the_other():
    write_architecture(2)
    for name in "another.h5", "net_weights.h5":
        two_layers(2).save_weights(name)
    assert "--weights, such as net_weights.h5, another.h5" in refusal(2, "net.json")
    assert "'--keras net.json --weights another.h5'" in refusal(3, "another.h5")


@pytest.mark.parametrize("name", ["checkpoints/one", "checkpoints/one.index", "checkpoints"])
def test_weights_in_a_tensorflow_checkpoint(name):
    two_layers(2).save_weights("checkpoints/one")
    assert "checkpoint format" in refusal(4, write_architecture(2), "--weights", name)


def test_weights_as_numpy_arrays():
    np.savez("weights.npz", *two_layers().get_weights())
    assert "NumPy arrays" in refusal(4, write_architecture(), "--weights", "weights.npz")
    members = members_of()
    members["model.weights.npz"] = members.pop(WEIGHTS)
    assert "NumPy arrays" in refusal(4, write_zip(members))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("name", ["metadata.json", "config.json", WEIGHTS])
def test_flipped_bit_in_a_member(name, method):
    path = write_zip(members_of(), method)
    with zipfile.ZipFile(path) as archive:
        member = archive.getinfo(name)
    content = bytearray(path.read_bytes())
    content[member.header_offset + 30 + len(name) + member.compress_size - 5] ^= 1
    path.write_bytes(content)
    message = refusal(3, path)
    assert "is damaged" in message and name in message


@pytest.mark.parametrize("name", ["metadata.json", "config.json", WEIGHTS])
def test_missing_member(name):
    members = members_of()
    del members[name]
    assert f"has no {name}" in refusal(3, write_zip(members))


@pytest.mark.parametrize(("name", "padding"), [(WEIGHTS, 2**25), ("config.json", 2**22)])
def test_archive_that_expands_hugely(name, padding):
    members = members_of()
    members[name] += b" " * padding
    assert "many times its size" in refusal(4, write_zip(members, zipfile.ZIP_DEFLATED))
    assert_converts(write_folder(members))


def test_archive_of_another_compression():
    assert "unpack it" in refusal(4, write_zip(members_of(), zipfile.ZIP_BZIP2))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda: b"<!DOCTYPE html><html></html>", "is a web page"),
        (lambda: saved_bytes("model.keras")[:-100], "cut short"),
        (lambda: b'{"error": "not found"}', "is JSON, but no Keras model"),
        (lambda: b'{"class_name": "Sequential", "config": [', "is damaged"),
        (lambda: b"\1\2\3", "is no Keras model"),
    ],
    ids=["empty", "LFS", "web page", "cut", "reply", "cut JSON", "other"],
)
def test_something_else_than_a_model(content, cause):
    Path("model.keras").write_bytes(content())
    assert cause in refusal(3, "--keras", "model.keras")


def test_saved_model_of_keras_2():
    save(two_layers(2), "model")
    assert "name it with --saved-model" in refusal(2, "--keras", "model")


def test_stand_in_for_a_part_of_a_folder():
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    assert "Git LFS pointer" in refusal(3, write_folder(members_of() | {WEIGHTS: pointer}))


def test_tar_archive_is_no_file_with_a_user_block():
    with tarfile.open("model.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        archive.add(write_legacy())
    assert "is an archive" in refusal(3, "model.tar")


def test_hdf5_file_of_other_data():
    with h5py.File("data.h5", "w") as file:
        file["images"] = np.zeros([2, 2])
    assert "holds no model" in refusal(3, "data.h5")


def test_links_may_lead_only_to_where_the_config_is():
    blobs = write_folder(members_of(), "blobs").resolve()
    Path("snapshot").mkdir()
    for blob in blobs.iterdir():
        Path("snapshot", blob.name).symlink_to(blob)
    assert_converts("snapshot")
    Path("snapshot/config.json").unlink()
    shutil.copy(blobs / "config.json", "snapshot")
    assert "leads out of the model's folder" in refusal(3, "snapshot")


def test_version_of_an_unpacked_config_is_in_the_file_beside_it():
    """hard_sigmoid has another slope in Keras 3, whose configs look like those of Keras 2.15."""
    keras = keras_of(2)
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(3, "hard_sigmoid")])
    folder = write_folder(members_of(save(model, Path("model.keras")).read_bytes()))
    assert json.loads((folder / "metadata.json").read_text())["keras_version"].startswith("2.")
    assert_converts(folder / "config.json", "--weights", folder / WEIGHTS, source=model)
