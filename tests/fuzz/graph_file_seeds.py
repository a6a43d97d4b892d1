"""Small GraphDefs and meta graphs, as binary and as text."""

import numpy as np
import tensorflow as tf
from fuzz.seeding import write_seeds
from harness.graphs import Frozen, floats, v1

DTYPES = [
    "float32",
    "float64",
    "float16",
    "int8",
    "int16",
    "int64",
    "uint32",
    "uint64",
    "bool",
    "complex64",
    "complex128",
]


def constants(x):
    listed = [tf.constant(np.ones([], dtype), shape=[2, 3]) for dtype in DTYPES]
    return [x + floats(2, 3), tf.constant(["a", "b"]), v1.constant([1, 2], shape=[5]), *listed]


def lists_and_attributes(x):
    image = tf.reshape(tf.concat(tf.split(x, 3, 1), 0), [1, 3, 2, 1])
    return tf.identity_n([tf.nn.max_pool2d(image, 2, 1, "SAME"), tf.argmax(x)])


@tf.function
def control_flow(x):
    x = tf.switch_case(tf.size(x), [lambda: x, lambda: -x])
    return tf.while_loop(lambda x: x[0, 0] < 3, lambda x: [x + 1], [x])


def partitioned(x):
    return x * v1.get_variable("w", [3], partitioner=v1.fixed_size_partitioner(2))


def seeds():
    for network in (tf.tanh, constants, lists_and_attributes, control_flow, partitioned):
        graph = Frozen(network, floats(2, 3)).graph
        with graph.as_default():
            meta_graph = v1.train.export_meta_graph()
        for message in (graph.as_graph_def(add_shapes=True), meta_graph):
            yield message.SerializeToString()
            if network is tf.tanh:
                yield str(message).encode()
                yield str(message).encode("utf-16")
    yield rb"""node { name: "s" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
      attr { key: "value" value { tensor { dtype: DT_STRING tensor_shape { dim { size: 2 } }
        tensor_content: "\001\002abc" } } } }"""


write_seeds(seeds())
