"""Small SavedModels of TensorFlow 1 and 2."""

from pathlib import Path

import tensorflow as tf
from fuzz.seeding import bundle_records, fields, write_seeds
from harness.graphs import v1
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

SPEC = tf.TensorSpec([None, 2], name="x")
WORDS = "fig\npear\n"


def table():
    Path("words.txt").write_text(WORDS)
    lines = tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1)
    return tf.lookup.StaticHashTable(lines, -1)


def save_objects(folder):
    module = tf.Module()
    module.parts = [tf.Variable([1.0, 2.0]), {"shift": tf.Variable(3.0)}]
    module.table = table()
    captured = tf.constant([4.0, 5.0])

    def call(x, more):
        y = x * module.parts[0] + module.parts[1]["shift"] + captured
        return {"y": y, "rest": (more["a"], [module.table.lookup(tf.constant("fig"))])}

    module.call = tf.function(call)
    module.call.get_concrete_function(SPEC, {"a": SPEC})
    module.bare = tf.function(lambda x: x * module.parts[0]).get_concrete_function(SPEC)
    tf.saved_model.save(module, folder, module.bare)


def save_mutable_table(folder):
    module = tf.Module()
    module.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
    module.table.insert(tf.constant([1, 2], tf.int64), [3.0, 4.0])
    serve = tf.function(module.table.lookup).get_concrete_function(tf.TensorSpec([2], tf.int64))
    tf.saved_model.save(module, folder, serve)


def save_session(folder):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [2])
        y = x * v1.get_variable("w", [2], partitioner=v1.fixed_size_partitioner(2))
        outputs = {"y": y, "id": table().lookup(tf.constant(["fig"]))}
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, folder, {"x": x}, outputs, v1.tables_initializer())


def drop_bodies(meta_graph):
    """Without the bulk that other targets cover, mutations reach the rest more often."""
    for function in meta_graph.graph_def.library.function:
        function.ClearField("node_def")
    for node in list(meta_graph.graph_def.node)[1:]:
        if "f" not in node.attr:
            meta_graph.graph_def.node.remove(node)


def packed(folder, converts):
    model = SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes())
    (meta_graph,) = model.meta_graphs
    meta_graph.meta_info_def.ClearField("stripped_op_list")
    if not converts:
        drop_bodies(meta_graph)
    records = bundle_records(f"{folder}/variables/variables")
    return fields(1, model.SerializeToString()) + fields(2, *records) + fields(5, WORDS)


def seeds():
    save_objects("objects")
    save_session("session")
    save_mutable_table("table")
    for converts in (False, True):
        for request in (b"", fields(3, "call"), fields(3, "bare:0")):
            yield packed("objects", converts) + request
        yield packed("session", converts) + fields(4, "serve")
    yield packed("table", converts=True)


write_seeds(seeds())
