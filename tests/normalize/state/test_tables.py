import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.checkpoints import run_graph_def
from harness.converter import assert_same, convert, refusal, run
from harness.graphs import Frozen, floats, ints, v1

lookup = tf.lookup
WORDS = np.array([["pear", "", "été"], ["fig", "Fig", "pear"]], object)
IDS = ints([[2, -1, 0], [2**40, 1, 30_000]], np.int64)
INDEX = lookup.TextFileIndex
NUMBERED_LINES = tf.string, INDEX.WHOLE_LINE, tf.int64, INDEX.LINE_NUMBER
MutableHashTable = lookup.experimental.MutableHashTable
ANONYMOUS = {"experimental_is_anonymous": True}


def static(keys, values, default):
    return lookup.StaticHashTable(lookup.KeyValueTensorInitializer(keys, values), default)


def from_file(content, *columns, default=-1, **options):
    Path("words.txt").write_bytes(content)
    # In one process, TensorFlow shares a table among all that name the same path.
    path = str(Path("words.txt").resolve())
    return lookup.StaticHashTable(lookup.TextFileInitializer(path, *columns, **options), default)


def filled(table, keys, values, removed):
    table.insert(keys, values)
    table.remove(tf.constant(removed))
    return table


def export(table, query):
    module = tf.Module()
    module.table = table
    spec = tf.TensorSpec([None] * query.ndim, tf.as_dtype(query.dtype), name="query")
    serve = tf.function(lambda query: [table.lookup(query), table.size()])
    tf.saved_model.save(module, "model", serve.get_concrete_function(spec))
    return [result.numpy() for result in serve(tf.constant(query))]


def int64(values):
    return ints(values, np.int64)


TABLES = {
    "string to int64": (lambda: static(["fig", "été", ""], int64([7, 8, 9]), -5), WORDS),
    "string to string": (lambda: static(["fig", "pear"], ["a", "b"], "?"), WORDS),
    "int64 to string": (lambda: static(int64([2, 2**40]), ["a", "b"], "?"), IDS),
    "int32 to float": (lambda: static([0, 1], [0.5, 1.5], np.nan), ints([1, 5, 0])),
    "lines with CRLF": (lambda: from_file(
        "pear\r\nété\r\nfig".encode(), *NUMBERED_LINES, value_index_offset=3), WORDS),
    "columns": (lambda: from_file(
        b"fig,x,2\npear,y,0\nFig,z,1\n", tf.int64, 2, tf.string, 0,
        default="?", delimiter=",", vocab_size=2), IDS),
    "offset on int32": (lambda: from_file(
        b"fig\t5\npear\t2147483647\n", tf.string, 0, tf.int32, 1, value_index_offset=3), WORDS),
    "no offset on int64": (lambda: from_file(
        b"fig\t5\npear\t6\n", tf.string, 0, tf.int64, 1, value_index_offset=3), WORDS),
    "anonymous": (lambda: lookup.StaticHashTable(
        lookup.KeyValueTensorInitializer(["fig"], [7]), -1, **ANONYMOUS), WORDS),
    "anonymous mutable": (lambda: filled(
        MutableHashTable(tf.string, tf.int64, 9, **ANONYMOUS),
        ["fig", ""], int64([1, 2]), [""]), WORDS),
    "anonymous rows": (lambda: filled(
        MutableHashTable(tf.int64, tf.float32, floats(2), **ANONYMOUS),
        int64([0, 1, 2]), floats(3, 2), int64([1])), IDS),
    "anonymous dense": (lambda: filled(
        lookup.experimental.DenseHashTable(tf.int64, tf.int64, -3, -8, -9, 8, **ANONYMOUS),
        int64([0, 1, 2]), int64([5, 6, 7]), int64([1])), IDS[0]),
    "mutable": (lambda: filled(
        MutableHashTable(tf.string, tf.float32, 9.0), ["fig", "pear", ""], floats(3), [""]), WORDS),
    "mutable, empty": (lambda: MutableHashTable(tf.int64, tf.int64, 4), IDS),
    "mutable rows": (lambda: filled(
        MutableHashTable(tf.int64, tf.float32, floats(2)),
        int64([0, 1, 2]), floats(3, 2), int64([1])), IDS),
    "dense": (lambda: filled(
        lookup.experimental.DenseHashTable(tf.int64, tf.int64, -3, -8, -9, 8),
        int64([0, 1, 2]), int64([5, 6, 7]), int64([1])), IDS[0]),
}  # fmt: skip


@pytest.mark.parametrize("kind", TABLES)
def test_tables_convert_and_freeze(kind):
    make_table, query = TABLES[kind]
    expected = export(make_table(), query)
    Path("words.txt").unlink(missing_ok=True)
    for opset in (11, 26):
        model = convert("model", "--opset", opset, "--output_frozen_graph", "frozen.pb")
        assert_same(model(query), expected)
    (frozen,) = run_graph_def("frozen.pb", ["output_0:0"], {"query:0": query})
    np.testing.assert_array_equal(frozen, expected[0])


@pytest.mark.parametrize("library", [tf_keras, keras])
def test_keras_lookup_layers(library):
    module = tf.Module()
    layer = library.layers.StringLookup(vocabulary=["fig", "pear"])
    module.table = layer.lookup_table
    serve = tf.function(lambda words: layer(words))
    tf.saved_model.save(
        module, "model", serve.get_concrete_function(tf.TensorSpec([None, 3], tf.string))
    )
    assert_same(convert("model")(WORDS), [layer(tf.constant(WORDS))])


def test_a_long_reverse_vocabulary_in_a_graphdef():
    def network(ids):
        return static(
            tf.range(30_001, dtype=tf.int64), [f"w{i}" for i in range(30_001)], "?"
        ).lookup(ids)

    graph = Frozen(network, IDS)
    with v1.Session(graph=graph.graph) as session:
        session.run(graph.graph.get_collection(v1.GraphKeys.TABLE_INITIALIZERS))
        expected = session.run(graph.outputs, {"x0:0": IDS})
    assert_same(convert(graph.save())(IDS), expected)


def test_tensorflow_1_assets_of_one_name():
    with tf.Graph().as_default(), v1.Session() as session:
        words = v1.placeholder(tf.string, [None, 3])
        found = {}
        for folder, content in {"a": "fig\npear\n", "b": "pear\n"}.items():
            Path(folder).mkdir()
            Path(folder, "words.txt").write_text(content)
            initializer = lookup.TextFileInitializer(f"{folder}/words.txt", *NUMBERED_LINES)
            found[folder] = lookup.StaticHashTable(initializer, -1).lookup(words)
        session.run(v1.tables_initializer())
        expected = session.run(list(found.values()), {words: WORDS})
        v1.saved_model.simple_save(
            session, "model", {"words": words}, found, v1.tables_initializer()
        )
    assert_same(convert("model")(WORDS), expected)


def test_a_bad_vocabulary_is_named():
    export(from_file(b"fig\n", *NUMBERED_LINES), WORDS)
    asset = Path("model/assets/words.txt")
    for content, words in {
        "fig\n\npear": "line 2: it is empty",
        "fig\nfig": "another value",
    }.items():
        asset.write_text(content)
        assert words in refusal(3, "model")
    asset.unlink()
    assert f"{asset} is missing" in refusal(3, "model")
    asset.symlink_to(Path("words.txt").resolve())
    assert "outside the model's folder" in refusal(3, "model")


def test_an_asset_name_may_not_leave_the_folder():
    export(from_file(b"fig\n", *NUMBERED_LINES), WORDS)
    shutil.copy("words.txt", "txt")
    graph = Path("model/saved_model.pb")
    graph.write_bytes(graph.read_bytes().replace(b"words.txt", b"../../txt"))
    assert "outside the model's folder" in refusal(3, "model")


@pytest.mark.parametrize("command", ["convert", "freeze"])
def test_a_vocabulary_is_never_overwritten(command):
    export(from_file(b"fig\n", *NUMBERED_LINES), WORDS)
    assert run(command, "model", "--output", "model/assets/words.txt").returncode == 2
    assert Path("model/assets/words.txt").read_text() == "fig\n"


def test_a_table_that_each_run_changes_is_refused():
    module = tf.Module()
    module.table = MutableHashTable(tf.int64, tf.int64, 0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64)])
    def count(ids):
        module.table.insert(ids, module.table.lookup(ids) + 1)
        return module.table.lookup(ids)

    tf.saved_model.save(module, "model", count)
    assert "changed by LookupTableInsertV2" in refusal(4, "model")
