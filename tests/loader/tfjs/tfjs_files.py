"""TensorFlow.js models, written as its converter writes them."""

import base64
import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import json_format
from harness.graphs import floats, v1

NARROWED = {"int64": "int32", "float64": "float32", "object": "string"}


def take_constants(nodes, weights):
    for node in nodes:
        if node.op == "Const":
            tensor = node.attr["value"].tensor
            weights[node.name] = tf.make_ndarray(tensor)
            tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape))


def rename_constants(function):
    """A reader is renamed if its input merely starts like a constant's name."""
    scope = function.signature.name + "/"
    constants = [node for node in function.node_def if node.op == "Const"]
    names = tuple(node.name for node in constants)
    for node in function.node_def:
        node.input[:] = [scope + name if name.startswith(names) else name for name in node.input]
    for node in constants:
        node.name = scope + node.name


def stored(name, array, quantized_to):
    """The manifest's entry, the bytes, and the values that these stand for."""
    dtype = NARROWED.get(array.dtype.name, array.dtype.name)
    entry = {"name": name, "shape": list(array.shape), "dtype": dtype}
    if dtype == "string":
        return entry, b"".join(np.uint32(len(each)).tobytes() + each for each in array.flat), array
    if quantized_to is None or dtype == "bool":
        return entry, array.astype(dtype).tobytes(), array
    if quantized_to == "float16":
        entry["quantization"] = {"dtype": "float16", "original_dtype": dtype}
        return entry, array.astype("float16").tobytes(), array.astype("float16").astype(dtype)
    lowest = float(array.min())
    scale = (float(array.max()) - lowest) / np.iinfo(quantized_to).max or 1.0
    levels = np.round((array - lowest) / scale).astype(quantized_to)
    entry["quantization"] = {"dtype": quantized_to, "scale": scale, "min": lowest}
    meant = levels * scale + lowest
    return entry, levels.tobytes(), (meant if dtype == "float32" else meant.round()).astype(dtype)


class TfjsModel:
    """`build` adds nodes to the default graph. `quantized` gives the type for a weight's name."""

    def __init__(self, build, quantized=None):
        self.graph, self.weights = tf.Graph(), {}
        self.json = {"format": "graph-model", "modelTopology": self.topology(self.graph, build)}
        self.quantized = quantized or {}

    def topology(self, graph, build):
        with graph.as_default():
            build()
        graph_def = graph.as_graph_def()
        take_constants(graph_def.node, self.weights)
        for function in graph_def.library.function:
            rename_constants(function)
            take_constants(function.node_def, self.weights)
        return json_format.MessageToDict(graph_def)

    def node(self, name):
        return next(node for node in self.json["modelTopology"]["node"] if node["name"] == name)

    def parts(self):
        return [stored(name, each, self.quantized.get(name)) for name, each in self.weights.items()]

    def files(self, shard_size=2**22):
        entries, contents, _ = zip(*self.parts())
        data = b"".join(contents)
        starts = range(0, len(data), shard_size)
        shards = {f"shard{i}.bin": data[at : at + shard_size] for i, at in enumerate(starts)}
        manifest = [{"paths": list(shards), "weights": list(entries)}]
        return {
            "model.json": json.dumps({"weightsManifest": manifest, **self.json}).encode(),
            **shards,
        }

    def save(self, folder="web", **options):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files(**options).items():
            Path(folder, name).write_bytes(content)
        return Path(folder, "model.json")

    def expected(self, feeds, outputs=("y:0",)):
        """What TensorFlow computes with the weights as they are stored."""
        meant = {entry["name"]: values for entry, _, values in self.parts()}
        weights = {f"{name}:0": meant[name] for name in self.quantized}
        with v1.Session(graph=self.graph) as session:
            return session.run(list(outputs), {**weights, **feeds})


def write_layers_model(model, quantized_to=None, folder="web"):
    """Gives the Keras model the weights that the shards stand for."""
    # Only their names say whose they are.
    weights = model.weights[::-1]
    entries, contents, values = zip(
        *(stored(each.name.removesuffix(":0"), each.numpy(), quantized_to) for each in weights)
    )
    model.set_weights(values[::-1])
    config = json.loads(model.to_json())
    origin = {key: config.pop(key) for key in ("keras_version", "backend")}
    data = b"".join(contents)
    content = {
        "modelTopology": {**origin, "model_config": config},
        "weightsManifest": [{"paths": ["shard0.bin", "shard1.bin"], "weights": entries}],
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "shard0.bin").write_bytes(data[:10])
    Path(folder, "shard1.bin").write_bytes(data[10:])
    Path(folder, "model.json").write_text(json.dumps(content))
    return Path(folder, "model.json")


def edit_json(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))


def port(tensor, dtype="DT_FLOAT", shape=None, **others):
    sizes = {"unknownRank": True} if shape is None else {"dim": [{"size": str(n)} for n in shape]}
    return {"name": tensor, "dtype": dtype, "tensorShape": sizes, **others}


def dense(width=5):
    x = v1.placeholder(tf.float32, [None, 3], "x")
    weights, bias = tf.constant(floats(3, width), name="w"), tf.constant(floats(width), name="b")
    tf.tanh(x @ weights + bias, "y")


def convolution():
    x = v1.placeholder(tf.float32, [1, 5, 5, 2], "x")
    tf.nn.conv2d(x, floats(3, 3, 2, 4), 2, "SAME", name="y")


PRODUCTS = {
    "_FusedConv2D": ([1, 4, 4, 2], [3, 3, 2, 4], lambda x, w: tf.nn.conv2d(x, w, 1, "SAME")),
    "FusedDepthwiseConv2dNative": (
        [1, 4, 4, 2],
        [3, 3, 2, 2],
        lambda x, w: v1.nn.depthwise_conv2d_native(x, w, [1] * 4, "SAME"),
    ),
    "_FusedMatMul": ([2, 3], [4, 3], lambda x, w: tf.matmul(x, w, transpose_b=True)),
}
STEPS = {
    "NoOp": lambda x: x,
    "BiasAdd": lambda x: x + tf.constant(floats(4), name="BiasAdd_operand"),
    "Prelu": lambda x: tf.where(x > 0, x, x * tf.constant(floats(4, seed=1), name="Prelu_operand")),
    "Relu6": tf.nn.relu6,
    "LeakyRelu": tf.nn.leaky_relu,
}


def fused(op, steps):
    """TensorFlow's graph keeps the single steps."""
    shape, weights_shape, product = PRODUCTS[op]

    def build():
        y = product(v1.placeholder(tf.float32, shape, "x"), floats(*weights_shape) * 3)
        products.append(y.op.name)
        for step in steps:
            y = STEPS[step](y)
        tf.identity(y, "y")

    products = []
    source = TfjsModel(build)
    node = source.node(products[0])
    node["op"] = op
    node["input"] += [f"{step}_operand" for step in steps if step in ("BiasAdd", "Prelu")]
    names = [base64.b64encode(step.encode()).decode() for step in steps]
    node["attr"] |= {"fused_ops": {"list": {"s": names}}, "num_args": {"i": "1"}}
    source.node("y")["input"] = products
    return source


def loop():
    """In its body, the constant `scale` starts like the computed `scaled`, and is a result."""

    def body(i, x, _):
        scale = tf.constant(0.5, name="scale")
        scaled = tf.multiply(x, scale, "scaled")
        return i + 1, tf.cond(i > 0, lambda: scaled + floats(3), lambda: tf.sin(scaled)), scale

    count, x = v1.placeholder(tf.int32, [], "count"), v1.placeholder(tf.float32, [3], "x")
    run = tf.function(lambda n, x: tf.while_loop(lambda i, *_: i < n, body, [0, x, 1.0]))
    _, x, scale = run(count, x)
    tf.add(x, scale, "y")


def new_table(name):
    return tf.raw_ops.HashTableV2(
        key_dtype=tf.string, value_dtype=tf.int64, shared_name=name, name=name
    )


def fill(table, first):
    keys = tf.constant([b"cat", b"", b"B\xc3\xa4r"], name=f"keys_{first}")
    values = tf.constant(np.int64([first, first + 1, first + 2]), name=f"values_{first}")
    return tf.raw_ops.LookupTableImportV2(table_handle=table, keys=keys, values=values)


def look_up(table_of):
    x, missing = v1.placeholder(tf.string, [None], "x"), tf.constant(-1, tf.int64, name="missing")
    for name in "ab":
        tf.raw_ops.LookupTableFindV2(
            table_handle=table_of(name), keys=x, default_value=missing, name=f"in_{name}"
        )


def tables(captured):
    """Table a gives 10, 11, 12, and b 20, 21, 22. TensorFlow 2 models capture their tables."""

    def initialize():
        for name, first in ("a", 10), ("b", 20):
            table = new_table(f"table_{name}" if captured else name)
            with tf.control_dependencies([fill(table, first)]):
                tf.identity(table, f"filled_{name}")

    table_of = (lambda name: v1.placeholder(tf.resource, [], name)) if captured else new_table
    model = TfjsModel(lambda: look_up(table_of))
    model.json["modelInitializer"] = model.topology(tf.Graph(), initialize)
    if captured:
        ids = {"a": 7, "b": 3}
        inputs = {name: port(f"{name}:0", "DT_RESOURCE", resourceId=ids[name]) for name in ids}
        model.json["signature"] = {
            "inputs": {"x": port("x:0", "DT_STRING"), **inputs},
            "outputs": {f"in_{name}": port(f"in_{name}:0", "DT_INT64") for name in ids},
        }
        filled = {
            f"filled_{n}:0": port(f"filled_{n}:0", "DT_RESOURCE", resourceId=ids[n]) for n in ids
        }
        model.json["initializerSignature"] = {"outputs": filled}
    return model
