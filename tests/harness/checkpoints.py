"""TensorFlow 1 checkpoints, and TensorFlow's results after restoring them."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from harness.graphs import v1


class Trained:
    """Saves `function` of a placeholder x, with seeded values unlike any initializer's."""

    def __init__(self, function, x, prefix="train/model.ckpt", saver=v1.train.Saver, resource=True):
        Path(prefix).parent.mkdir(exist_ok=True)
        self.x = x
        self.graph = tf.Graph()
        with self.graph.as_default(), v1.variable_scope("", use_resource=resource):
            placeholder = v1.placeholder(tf.as_dtype(x.dtype), [None, *x.shape[1:]], name="x")
            tf.identity(function(placeholder), name="y")
            self.saver = saver()
            with self.new_session() as session:
                generator = np.random.default_rng(0)
                for variable in v1.global_variables():
                    values = generator.uniform(0.5, 1.5, variable.shape.as_list())
                    variable.load(values.astype(variable.dtype.as_numpy_dtype), session)
                self.prefix = self.saver.save(session, prefix)

    def new_session(self):
        return v1.Session(graph=self.graph, config=v1.ConfigProto(device_count={"CPU": 2}))

    def expected(self, output="y:0", runs=1, **feeds):
        """The result of each of some runs in a row."""
        feeds = {f"{name}:0": value for name, value in {"x": self.x, **feeds}.items()}
        with self.new_session() as session:
            self.saver.restore(session, self.prefix)
            return [session.run(output, feeds) for _ in range(runs)]


def run_graph_def(path, outputs, feeds):
    graph_def = v1.GraphDef()
    with open(path, "rb") as file:
        graph_def.ParseFromString(file.read())
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run(outputs, feeds)
