import bz2
import gzip
import io
import lzma
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal, run
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

SHARD = "data-00000-of-00001"
VOCABULARY = "assets/words.txt"
CHECKSUMMED = [
    ("V1", "m"),
    ("V2", "m.index"),
    ("V2", f"m.{SHARD}"),
    ("SavedModel", "variables/variables.index"),
    ("SavedModel", f"variables/variables.{SHARD}"),
]
FILES = [
    *CHECKSUMMED,
    ("GraphDef", "graph.pb"),
    ("V2", "m.meta"),
    ("V2", "checkpoint"),
    ("SavedModel", "saved_model.pb"),
    ("SavedModel", VOCABULARY),
]


def tar_of(content):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("inside"), io.BytesIO(content))
    return stream.getvalue()


def stand_ins(content):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    yield b"", "is empty; copy or download"
    yield pointer.encode(), "git lfs pull"
    yield b"\n<!DOCTYPE html>\n<title>Sign in</title>", "download the raw file"
    yield b"<html>\r\n<body>404</body>\r\n</html>\r\n", "download the raw file"
    for pack in (gzip.compress, lzma.compress, lambda raw: bz2.compress(raw, 1), tar_of):
        yield pack(content), "unpack it"


@pytest.mark.parametrize(("layout", "name"), FILES)
def test_a_stand_in_for_any_file_is_named(layouts, layout, name):
    model = layouts[layout].copy()
    path = Path("model", name)
    for content, advice in stand_ins(path.read_bytes()):
        path.write_bytes(content)
        message = refusal(3, model)
        assert f"{path} is " in message
        assert advice in message


@pytest.mark.parametrize(("layout", "name"), FILES)
def test_what_is_no_file_is_named(layouts, layout, name):
    model = layouts[layout].copy()
    path = Path("model", name)
    for make, words in [
        (os.mkfifo, "is a pipe"),
        (lambda path: path.symlink_to("/dev/zero"), "device"),
        (lambda path: path.symlink_to("gone"), "link to a file that is not there"),
        (lambda path: path.symlink_to(path.name), "symbolic links"),
    ]:
        path.unlink()
        make(path)
        message = refusal(3, model)
        assert path.name in message
        assert words in message or (name == VOCABULARY and "outside" in message)
    if name != "checkpoint":  # A folder of that name is common, and the checkpoint is still found.
        path.unlink()
        path.mkdir()
        assert str(path) in refusal(3, model)


def test_a_graph_may_come_through_a_pipe(layouts):
    graph = layouts["GraphDef"].copy()
    os.mkfifo("pipe")
    with subprocess.Popen(["cp", graph, "pipe"]):
        layouts["GraphDef"].check("pipe")
    assert "pipe that nothing writes to" in refusal(3, "pipe")


@pytest.mark.parametrize(("layout", "name"), [*CHECKSUMMED, ("SavedModel", "saved_model.pb")])
def test_a_file_cut_short_is_named(layouts, layout, name):
    model = layouts[layout].copy()
    path = Path("model", name)
    content = path.read_bytes()
    for size in (1, 7, len(content) // 3, len(content) - 1):
        path.write_bytes(content[:size])
        message = refusal(3, model)
        assert str(path) in message
        assert "download it again" in message


@pytest.mark.parametrize(("layout", "name"), CHECKSUMMED)
def test_a_flipped_bit_never_reaches_the_weights(layouts, layout, name):
    model = layouts[layout].copy()
    path = Path("model", name)
    content = path.read_bytes()
    sound = Path(convert(model).path).read_bytes()
    refused = 0
    for position in range(0, len(content), 1 + len(content) // 40):
        damaged = bytearray(content)
        damaged[position] ^= 1 << position % 8
        path.write_bytes(damaged)
        result = run("convert", model, "--output", "out.onnx")
        if result.returncode == 0:  # Padding, or a block that nothing reads.
            assert Path("out.onnx").read_bytes() == sound
        else:
            assert (result.returncode, f"{path} is damaged" in result.stderr) == (3, True)
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    "text",
    [
        "node { attr { value { func { " + "attr { value { func { " * 100_000,
        "node { " + "unknown { " * 100_000,
        "node { unknown: " + "[" * 100_000,
        "node { name: " + "x" * 100_000,
    ],
    ids=["known", "unknown", "lists", "long token"],
)
def test_deep_or_long_text_gets_a_short_message(text):
    Path("deep.pbtxt").write_text(text)
    message = refusal(3, "deep.pbtxt")
    assert "deep.pbtxt is text, but not a valid GraphDef: line 1" in message
    assert len(message) < 500


def test_a_servers_reply_is_named():
    Path("model.pb").write_text('{"error": "Not found"}')
    assert "model.pb is JSON" in refusal(3, "model.pb")


def test_a_state_file_may_not_lead_out_of_its_folder(layouts):
    layouts["V2"].copy("private")
    Path("download").mkdir()
    for listed in ("../private/m", Path("private/m").resolve()):
        Path("download/checkpoint").write_text(f'model_checkpoint_path: "{listed}"')
        message = refusal(3, "download")
        assert "outside its folder" in message
        layouts["V2"].check(message.split()[-1])
    Path("download/checkpoint").write_text(r'model_checkpoint_path: "checkpoint\0"')
    assert "names no checkpoint" in refusal(3, "download")


def test_a_vocabulary_in_which_tensorflow_finds_nothing_is_refused(layouts):
    layout = layouts["SavedModel"]
    vocabulary = Path(layout.copy(), VOCABULARY)
    vocabulary.write_bytes("<unk>\nfig\npear".encode("utf-16"))
    loaded = tf.saved_model.load("model")
    (unknown,) = loaded.signatures["serving_default"](words=tf.constant(layout.x)).values()
    assert_same([unknown.numpy()[0]], [layout.expected[0][1]])
    assert "save it as UTF-8" in refusal(3, "model")


@pytest.mark.parametrize(
    ("content", "words"), [("1,2147483648", "not of type int32"), ("1,5\n01,6", "another value")]
)
def test_numbers_in_a_vocabulary_are_read_as_numbers(content, words):
    Path("numbers.txt").write_text("1,5")
    module = tf.Module()
    columns = tf.lookup.TextFileInitializer("numbers.txt", tf.int64, 0, tf.int32, 1, delimiter=",")
    module.table = tf.lookup.StaticHashTable(columns, -1)
    serve = tf.function(module.table.lookup).get_concrete_function(tf.TensorSpec([1], tf.int64))
    tf.saved_model.save(module, "model", serve)
    Path("model/assets/numbers.txt").write_text(content)
    with pytest.raises(tf.errors.OpError):
        tf.saved_model.load("model")
    assert words in refusal(3, "model")


def overflowing_signature(meta_graph):
    for tensor in meta_graph.signature_def["serving_default"].outputs.values():
        for dim in tensor.tensor_shape.dim:
            dim.size = 2**40


def billions_of_traces(meta_graph):
    objects = meta_graph.object_graph_def.nodes
    objects.add().function.concrete_functions.extend([""] * 50_000)
    for _ in range(50_000):
        objects[0].children.add(node_id=len(objects) - 1)


@pytest.mark.parametrize("spoil", [overflowing_signature, billions_of_traces])
def test_a_saved_model_that_declares_too_much(layouts, spoil):
    graph = Path(layouts["SavedModel"].copy(), "saved_model.pb")
    saved = SavedModel.FromString(graph.read_bytes())
    spoil(saved.meta_graphs[0])
    graph.write_bytes(saved.SerializeToString())
    assert f"{graph} is damaged" in refusal(3, "model")


def test_a_folder_that_holds_only_the_archive(layouts):
    layouts["SavedModel"].copy()
    shutil.make_archive("download/model", "gztar", "model")
    assert "it has model.tar.gz; give the model's own file or folder, unpacked" in refusal(
        3, "download"
    )
