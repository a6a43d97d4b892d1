import codecs
import hashlib
import os
from pathlib import Path

import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, save
from harness.model_folders import WRITERS

every_layout = pytest.mark.parametrize("name", WRITERS)


def files_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


@every_layout
@pytest.mark.parametrize("folder", ["my models/模型 é [1]*", os.fsdecode(b"latin-\xe9")])
def test_any_folder_name_and_a_trailing_slash(layouts, name, folder):
    layouts[name].check(layouts[name].copy(folder) + "/", "--quiet")


@every_layout
def test_a_read_only_folder_behind_a_link(layouts, name):
    layouts[name].copy("store/model")
    paths = [Path("store/model"), *Path("store/model").rglob("*")]
    for path in paths:
        path.chmod(0o555)
    changed = [path.stat().st_mtime_ns for path in paths]
    Path("latest").symlink_to("store/model")
    layouts[name].check(Path("latest", layouts[name].entry))
    assert [path.stat().st_mtime_ns for path in paths] == changed


def into_download_cache(folder):
    """As Hugging Face keeps a model: each file is a link to one named by its content."""
    Path("cache/blobs").mkdir(parents=True)
    for path in files_in(folder):
        blob = path.rename(f"cache/blobs/{hashlib.sha256(path.read_bytes()).hexdigest()}")
        path.symlink_to(os.path.relpath(blob, path.parent))


@every_layout
def test_a_download_cache_of_links(layouts, name):
    model = layouts[name].copy("cache/snapshots/main")
    into_download_cache("cache/snapshots/main")
    layouts[name].check(model)


def test_a_vocabulary_may_not_lead_out_of_a_download_cache(layouts):
    model = layouts["SavedModel"].copy("cache/snapshots/main")
    into_download_cache(model)
    Path("cache/token").write_text("private\n")
    vocabulary = Path(model, "assets/words.txt")
    vocabulary.unlink()
    vocabulary.symlink_to("../../../token")
    assert "outside the model's folder" in refusal(3, model)


@pytest.mark.parametrize(
    ("name", "file"),
    [("V1", "m"), ("V2", "m.meta"), ("V2", "m.index"), ("SavedModel", "saved_model.pb")],
)
def test_a_link_to_one_file_of_several(layouts, name, file):
    layouts[name].copy()
    link = Path("latest" + Path(file).suffix)
    link.symlink_to(f"model/{file}")
    layouts[name].check(link)


@pytest.mark.parametrize(("name", "file"), [("text", "graph.pbtxt"), ("V2", "checkpoint")])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_text_as_editors_save_it(layouts, name, file, line_end):
    model = layouts[name].copy()
    path = Path("model", file)
    text = f"# Größe\n{path.read_text()}".replace("\n", line_end)
    for content in (
        *(text.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32")),
        *(text.encode(encoding) for encoding in ("utf-16-le", "utf-16-be")),
        codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    ):
        path.write_bytes(content)
        layouts[name].check(model)


def test_a_state_file_with_an_absolute_path_into_a_subfolder(layouts):
    layouts["V2"].copy("run/best")
    Path("run/checkpoint").write_text(f'model_checkpoint_path: "{Path("run/best/m").resolve()}"')
    layouts["V2"].check("run")


def test_the_twins_that_macos_adds_are_no_checkpoints(layouts):
    layouts["V2"].copy()
    Path("model/checkpoint").unlink()
    Path("model/._m.meta").write_bytes(b"\0\5\x16\7")
    layouts["V2"].check("model")


@pytest.mark.parametrize("name", ["TFL3", "x" * 250 + "mustard"], ids=["TFLite", "tar"])
def test_a_node_name_is_no_magic_number(name):
    graph = Frozen(tf.tanh, floats(3))
    graph_def = graph.graph.as_graph_def()
    graph_def.node[0].name = graph_def.node[1].input[0] = name
    content = Path(save(graph_def)).read_bytes()
    assert content[4:8] == b"TFL3" or content[257:262] == b"ustar"
    assert_same(convert("model.pb")(floats(3)), graph.expected())
