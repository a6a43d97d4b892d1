"""Paths, damaged files, metadata and bundles."""

import json
import resource
import shlex
import zipfile
from pathlib import Path

import pytest
from ai_edge_litert import schema_py_generated as schema
from harness.converter import Model, assert_same, convert, inspect, refusal, run
from harness.graphs import floats
from loader.tflite.containers import add_metadata, add_signature, zipped
from loader.tflite.judging import litert
from loader.tflite.samples import adding

from loader.tflite import samples

X = floats(2, 3)
LABELS = ["cat", "", "Bär"]


def write(path, content):
    Path(path).write_bytes(content)
    return path


def test_bare_path_goes_by_the_content():
    assert run("convert", adding().save("net.bin")).returncode == 0
    assert_same(Model("net.onnx")(X), litert("net.bin")(X))


def test_pipe():
    path = Path(adding().save())
    result = run(
        *shlex.split("convert --tflite /dev/stdin --output piped.onnx"),
        input=path.read_bytes().decode("latin-1"),
        encoding="latin-1",
    )
    assert result.returncode == 0, result.stderr
    assert_same(Model("piped.onnx")(X), litert(path)(X))


def test_output_is_never_the_model():
    path = adding().save()
    assert run("convert", path, "--output", path).returncode == 2
    assert Path(path).read_bytes() == adding().to_bytes()


@pytest.mark.parametrize("flags", [["--tflite"], []])
def test_file_that_is_cut_short(flags):
    content = adding().to_bytes()
    for size in [*range(8, len(content) - 8, 37), len(content) - 8]:
        message = refusal(3, *flags, write("model.tflite", content[:size]))
        assert "cut short; copy or download it again" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html></html>", "download the raw file"),
        (zipped({"m.tflite": adding().to_bytes()}, compression=zipfile.ZIP_DEFLATED), "unpack it"),
        (b'node { name: "x" }', "leave --tflite out"),
    ],
    ids=["empty", "pointer", "page", "archive", "graph"],
)
def test_something_else_under_the_name(content, cause):
    assert cause in refusal(3, "--tflite", write("model.tflite", content))


def test_other_version_of_the_format():
    source = adding()
    source.table.version = 4
    assert "has version 4" in refusal(4, source.save())


@pytest.mark.parametrize("flags", [["--tag", "serve"], ["--bundle-model", "a.tflite"]])
def test_flag_that_does_not_apply(flags):
    message = refusal(2, adding().save(), *flags)
    assert flags[0] in message and "leave" in message


def onnx_metadata(model):
    return {entry.key: entry.value for entry in model.proto.metadata_props}


def labelled(files, **options):
    return zipped(files, add_metadata(adding(), label_files=files).to_bytes(), **options)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LABELS).encode(),
        "".join(label + "\r\n" for label in LABELS).encode("utf-8-sig"),
        "\n".join(LABELS).encode("utf-16"),
    ],
    ids=["plain", "windows", "utf-16"],
)
@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_metadata(text, compression):
    files = {"labels.txt": text, "labels_fr.txt": b"chat"}
    path = write("model.tflite", labelled(files, compression=compression))
    found = inspect(path)
    assert found["appended_files"] == list(files)
    for notes in found["metadata"], onnx_metadata(convert(path)):
        assert (notes["model_name"], notes["model_license"]) == ("Pets", "MIT")
        assert json.loads(notes["labels/y"]) == LABELS
        assert json.loads(notes["normalization/x"]) == {"mean": [127.5, 1], "std": [64]}


def test_archive_that_was_appended_with_cat():
    content = add_metadata(adding()).to_bytes() + zipped({"labels.txt": "cat"})
    assert inspect(write("model.tflite", content))["metadata"]["labels/y"] == '["cat"]'


def test_metadata_follows_the_names_of_the_ports():
    source = add_metadata(adding())
    add_signature(source.main, "only", [("image", 0)], [("scores", 2)])
    path = write("model.tflite", zipped({"labels.txt": "cat"}, source.to_bytes()))
    notes = onnx_metadata(convert(path, "--rename-inputs", "pixels"))
    assert {"normalization/pixels", "labels/scores"} <= set(notes)


def test_text_of_the_metadata_is_no_utf8():
    content = zipped({"labels.txt": b"B\xe4r"}, add_metadata(adding(), b"caf\xe9").to_bytes())
    notes = onnx_metadata(convert(write("model.tflite", content)))
    assert notes["model_name"].startswith("caf") and len(json.loads(notes["labels/y"])) == 1


def with_damaged_metadata():
    model = add_metadata(adding())
    model.table.buffers[-1].data = model.table.buffers[-1].data[:40]
    return model.to_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_damaged_metadata(), "it is damaged"),
        (add_metadata(adding()).to_bytes(), "labels.txt is not appended"),
        (labelled({"labels.txt": "cat"}).replace(b"cat", b"bat"), "can't unpack labels.txt"),
    ],
    ids=["buffer", "no labels", "labels"],
)
def test_damaged_metadata_is_only_a_warning(content, cause):
    model = convert(write("model.tflite", content))
    assert cause in model.messages and "labels/y" not in onnx_metadata(model)
    assert_same(model(X), litert(adding().save())(X))


MEMBERS = {"a.tflite": adding(seed=1).to_bytes(), "the b.tflite": adding(seed=2).to_bytes()}


@pytest.mark.parametrize("padding", range(4))
def test_bundle(padding):
    path = write("pair.task", zipped({**MEMBERS, "notes.txt": "hello"}, bytes(padding)))
    assert "--bundle-model: a.tflite, 'the b.tflite'" in refusal(2, path)
    assert inspect(path)["bundled_models"] == list(MEMBERS)
    for name, content in MEMBERS.items():
        assert_same(convert(path, "--bundle-model", name)(X), litert(write(name, content))(X))


def test_bundle_lacks_the_model():
    path = write("pair.task", zipped(MEMBERS))
    assert "has no c.tflite, only a.tflite" in refusal(2, path, "--bundle-model", "c.tflite")


def test_command_of_inspect_converts_the_chosen_model():
    found = inspect(write("pair.task", zipped(MEMBERS)), "--bundle-model", "the b.tflite")
    assert run(*shlex.split(found["convert_command"])[1:]).returncode == 0
    assert_same(Model("the b.onnx")(X), litert(write("b", MEMBERS["the b.tflite"]))(X))


def test_only_model_of_a_bundle_needs_no_choice_and_keeps_its_labels():
    path = write("one.task", zipped({"m.tflite": labelled({"labels.txt": "cat"})}, bytes(2)))
    assert onnx_metadata(convert(path))["labels/y"] == '["cat"]'


def test_bundle_in_a_bundle():
    path = write("outer.task", zipped({"inner.task": zipped(MEMBERS, bytes(2))}))
    model = convert(path, "--bundle-model", "inner.task/a.tflite")
    assert_same(model(X), litert(write("a", MEMBERS["a.tflite"]))(X))


def test_damaged_weights_in_a_bundle():
    weights = floats(3, seed=1).tobytes()
    path = write("pair.task", zipped(MEMBERS).replace(weights, weights[::-1]))
    assert "fails its checksum" in refusal(3, path, "--bundle-model", "a.tflite")


@pytest.mark.parametrize("flags", [["--tflite"], []])
@pytest.mark.parametrize("padding", [0, 2])
def test_bundle_that_is_cut_short(flags, padding):
    path = write("pair.task", zipped(MEMBERS, bytes(padding))[:-200])
    assert "cut short; copy or download it again" in refusal(3, *flags, path)


def huge_sparse_tensor():
    shape = [11_000, 11_000]
    return samples.sparse_weights(list(map(samples.dense_level, shape)), 1, shape=shape).to_bytes()


class PackedOnce:
    """A table that any number of lists share."""

    def __init__(self, table):
        self.table, self.offset = table, None

    def Pack(self, builder):
        self.offset = self.offset or self.table.Pack(builder)
        return self.offset


def many_long_keys():
    model = adding()
    ports = [PackedOnce(schema.TensorMapT("k" * 100_000, 2))]
    model.table.signatureDefs = [PackedOnce(schema.SignatureDefT([], ports, "only"))] * 20_000
    return model.to_bytes()


def many_labels():
    return labelled({"labels.txt": b"\n" * 2**24}, compression=zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize(
    ("make", "exit_code", "cause"),
    [
        (lambda: samples.nested_composites(25, 2).to_bytes(), 4, "more than 2000000 operators"),
        (huge_sparse_tensor, 3, "sparse layout does not fit"),
        (many_long_keys, 4, "its signatures take more than"),
        (many_labels, 0, "labels.txt has more than"),
    ],
    ids=["calls", "sparse", "keys", "labels"],
)
def test_small_file_that_asks_for_too_much(make, exit_code, cause):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 * 2**20,) * 2)

    result = run("convert", write("model.tflite", make()), preexec_fn=limit_memory)
    assert (result.returncode, cause in result.stderr) == (exit_code, True), result.stderr
