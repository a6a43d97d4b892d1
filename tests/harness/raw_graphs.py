"""GraphDefs written node by node, for those that TensorFlow would refuse or be slow to build."""

import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2, graph_pb2, tensor_pb2

from harness.graphs import save

FLOAT, INT32, BOOL = tf.float32, tf.int32, tf.bool


def attribute(value):
    AttrValue = attr_value_pb2.AttrValue
    if isinstance(value, AttrValue):
        return value
    if isinstance(value, list):
        field, items = zip(*(attribute(item).ListFields()[0] for item in value))
        return AttrValue(list={field[0].name: items})
    if isinstance(value, tf.DType):
        return AttrValue(type=value.as_datatype_enum)
    if isinstance(value, tf.TensorShape):
        return AttrValue(shape=value.as_proto())
    fields = {bool: "b", int: "i", float: "f", bytes: "s", tensor_pb2.TensorProto: "tensor"}
    return AttrValue(**{fields[type(value)]: value})


def function_named(name):
    return attr_value_pb2.AttrValue(func={"name": name})


class Body:
    """Each method adds a node, and returns what another node calls its first output."""

    def __init__(self, nodes):
        self.nodes = nodes

    def add(self, op, *inputs, name=None, **attributes):
        node = self.nodes.add(name=name or f"n{len(self.nodes)}", op=op, input=inputs)
        for key, value in {"T": FLOAT, **attributes}.items():
            if value is not None:
                node.attr[key].CopyFrom(attribute(value))
        return node.name

    def placeholder(self, shape, dtype=FLOAT, name=None):
        return self.add("Placeholder", name=name, T=None, dtype=dtype, shape=tf.TensorShape(shape))

    def constant(self, values, dtype=INT32, shape=None, name=None):
        """With a `shape`, the last of the values fills the rest of it."""
        tensor = tf.make_tensor_proto(values, dtype)
        if shape is not None:
            tensor = tf.make_tensor_proto(values[:1], dtype)
            for value in values[1:]:
                tensor.MergeFrom(tf.make_tensor_proto(value, dtype))
            tensor.tensor_shape.CopyFrom(tf.TensorShape(shape).as_proto())
        return self.add("Const", name=name, T=None, dtype=dtype, value=tensor)


class RawGraph(Body):
    """Has the input x. Whatever is given to `save` becomes the output y."""

    def __init__(self, shape=(2,)):
        self.proto = graph_pb2.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
        super().__init__(self.proto.node)
        self.x = self.placeholder(shape, name="x")

    def function(self, name, result, result_type=FLOAT):
        """The body of a new function of one float tensor, called `a`."""
        function = self.proto.library.function.add(ret={"out": result})
        function.signature.name = name
        function.signature.input_arg.add(name="a", type=FLOAT.as_datatype_enum)
        function.signature.output_arg.add(name="out", type=result_type.as_datatype_enum)
        return Body(function.node_def)

    def save(self, result, dtype=FLOAT):
        """The arguments of a command."""
        self.add("Identity", result, name="y", T=dtype)
        return [save(self.proto), "--outputs", "y"]
