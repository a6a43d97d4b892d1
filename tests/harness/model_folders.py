"""One small model in each layout of files, for tests that damage or move those files."""

import contextlib
import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from harness.checkpoints import Trained
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, v1


@dataclasses.dataclass
class Layout:
    original: Path
    # What to convert, inside the folder.
    entry: str
    x: np.ndarray
    expected: list

    def copy(self, folder="model"):
        shutil.copytree(self.original, folder)
        return str(Path(folder, self.entry))

    def check(self, *args):
        assert_same(convert(*args)(self.x), self.expected)


def graph_def(as_text):
    graph = Frozen(lambda x: x @ floats(3, 4), floats(2, 3))
    name = "graph.pbtxt" if as_text else "graph.pb"
    tf.io.write_graph(graph.graph, "model", name, as_text)
    return name, floats(2, 3), graph.expected()


def checkpoint(version):
    def network(x):
        return x @ v1.get_variable("w", [3, 4], partitioner=v1.fixed_size_partitioner(2))

    def saver():
        return v1.train.Saver(write_version=version, save_relative_paths=True)

    trained = Trained(network, floats(2, 3), "model/m", saver)
    return "", trained.x, trained.expected()


def saved_model():
    Path("words.txt").write_text("<unk>\nfig\npear\n")
    # In one process, TensorFlow shares a table among all that name the same path.
    path = str(Path("words.txt").resolve())
    lines = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(lines, 0)
    module.rows = tf.Variable(floats(3, 4))
    serve = tf.function(lambda words: tf.gather(module.rows, module.table.lookup(words)))
    tf.saved_model.save(module, "model", serve.get_concrete_function(tf.TensorSpec([2], tf.string)))
    words = np.array(["pear", "plum"], object)
    return "", words, [serve(words).numpy()]


WRITERS = {
    "GraphDef": lambda: graph_def(as_text=False),
    "text": lambda: graph_def(as_text=True),
    "V1": lambda: checkpoint(v1.train.SaverDef.V1),
    "V2": lambda: checkpoint(v1.train.SaverDef.V2),
    "SavedModel": saved_model,
}


@pytest.fixture(scope="session")
def layouts(tmp_path_factory):
    made = {}
    for name, write in WRITERS.items():
        with contextlib.chdir(tmp_path_factory.mktemp(name)):
            made[name] = Layout(Path("model").resolve(), *write())
    return made
