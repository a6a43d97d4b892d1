"""Small TensorFlow graphs, and what TensorFlow computes for them."""

import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def floats(*shape, dtype=np.float32, seed=0):
    """Normal values that depend only on the arguments."""
    generator = np.random.default_rng([seed, zlib.crc32(repr(shape).encode())])
    return np.asarray(generator.standard_normal(shape), dtype)


def positives(*shape, **options):
    return np.abs(floats(*shape, **options)) + np.float32(0.25)


def ints(values, dtype=np.int32):
    return np.asarray(values, dtype)


def in_float64(function):
    """A reference for functions whose float32 kernels in TensorFlow lose digits."""
    return lambda *xs: [
        tf.cast(y, xs[0].dtype) for y in function(*(tf.cast(x, tf.float64) for x in xs))
    ]


class Frozen:
    """`function` applied to placeholders x0, x1, ...; its results are y0, y1, ..."""

    def __init__(self, function, *arrays, shapes=None):
        self.arrays = arrays
        self.graph = tf.Graph()
        shapes = shapes or [array.shape for array in arrays]
        with self.graph.as_default():
            inputs = [
                v1.placeholder(tf.as_dtype(array.dtype), shape, name=f"x{i}")
                for i, (array, shape) in enumerate(zip(arrays, shapes))
            ]
            results = tf.nest.flatten(function(*inputs))
            self.outputs = [tf.identity(y, name=f"y{i}").name for i, y in enumerate(results)]
        self.inputs = [tensor.name for tensor in inputs]
        self.flags = ["--outputs", ",".join(self.outputs)]
        if self.inputs:
            self.flags += ["--inputs", ",".join(self.inputs)]

    def save(self, path="model.pb"):
        return save(self.graph.as_graph_def(), path)

    def expected(self, *arrays):
        with v1.Session(graph=self.graph) as session:
            return session.run(self.outputs, dict(zip(self.inputs, arrays or self.arrays)))


def save(graph_def, path="model.pb"):
    Path(path).write_bytes(graph_def.SerializeToString())
    return path
