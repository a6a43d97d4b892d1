"""Small TFLite models that each use one thing that the loader has to follow."""

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from harness.graphs import floats
from harness.tflite_models import TfliteModel, quantization
from tensorflow.core.framework import node_def_pb2


def adding(shape=(2, 3), seed=0):
    """y = x + w"""
    model = TfliteModel()
    graph = model.main
    inputs = [graph.input(shape, name="x"), graph.constant(floats(shape[-1], seed=seed), name="w")]
    graph.op("ADD", inputs, [graph.output(shape, name="y")], schema.AddOptionsT())
    return model


def dequantizing(shape, dtype, data, **fields):
    """y = x + the floats that the stored weights stand for."""
    model = TfliteModel()
    graph = model.main
    stored = graph.tensor(shape, dtype, "w", buffer=model.buffer(data), **fields)
    weights = graph.tensor(shape)
    graph.op("DEQUANTIZE", [stored], [weights])
    graph.op("ADD", [graph.input(shape, name="x"), weights], [graph.output(shape, name="y")])
    return model


def int4_weights(shape=(3, 5)):
    data = bytes(range(7, 256, 31))[: (np.prod(shape) + 1) // 2]
    return dequantizing(shape, "INT4", data, quantization=quantization([0.5, 1, 2]))


def dense_level(size):
    return schema.DimensionMetadataT(schema.DimensionType.DENSE, size)


def compressed_level(segments, indices, kind="Int32Vector"):
    code, vector = getattr(schema.SparseIndexVector, kind), getattr(schema, kind + "T")
    return schema.DimensionMetadataT(
        schema.DimensionType.SPARSE_CSR, 0, code, vector(segments), code, vector(indices)
    )


def sparse_weights(levels, count, order=(0, 1), blocks=(), shape=(4, 6)):
    model = TfliteModel()
    graph = model.main
    sparsity = schema.SparsityParametersT(list(order), list(blocks), levels)
    data = model.buffer(floats(count).tobytes())
    weights = graph.tensor(shape)
    graph.op("DENSIFY", [graph.tensor(shape, name="w", buffer=data, sparsity=sparsity)], [weights])
    graph.op("ADD", [graph.input(shape, name="x"), weights], [graph.output(shape, name="y")])
    return model


def sparse_blocks():
    levels = [dense_level(2), compressed_level([0, 1, 3], [1, 0, 1], "Uint8Vector")]
    return sparse_weights([*levels, dense_level(2), dense_level(3)], 18, range(4), [0, 1])


def words(strings=(b"", b"caf\xc3\xa9", b"a longer one")):
    model = TfliteModel()
    graph = model.main
    inputs = [graph.constant(np.array(strings, object)), graph.input([4], np.int32, "x")]
    graph.op("GATHER", inputs, [graph.output([4], object, "y")], schema.GatherOptionsT())
    return model


def handle(graph, name="total", container=""):
    tensor = graph.tensor([], "RESOURCE")
    graph.op("VAR_HANDLE", [], [tensor], schema.VarHandleOptionsT(container, name))
    return tensor


def read(graph, variable):
    value = graph.tensor([3])
    graph.op("READ_VARIABLE", [variable], [value])
    return value


def accumulate(graph, variable, x):
    total = graph.tensor([3])
    graph.op("ADD", [read(graph, variable), x], [total])
    graph.op("ASSIGN_VARIABLE", [variable, total], [])


def with_first_values(*variables):
    """Takes the (name, container) of each variable."""
    model = TfliteModel()
    init = model.subgraph()
    for seed, variable in enumerate(variables or [("total", "")]):
        init.op(
            "ASSIGN_VARIABLE", [handle(init, *variable), init.constant(floats(3, seed=seed))], []
        )
    model.main.op("CALL_ONCE", [], [], schema.CallOnceOptionsT(init.index))
    return model


def accumulator():
    """Gives the total before and after it adds x."""
    model = with_first_values()
    graph = model.main
    variable = handle(graph)
    before = read(graph, variable)
    accumulate(graph, variable, graph.input([3], name="x"))
    graph.table.outputs = [before, read(graph, variable)]
    return model


def accumulator_in_branch(passes_handle):
    """Adds x only if `adds` is true."""
    model = with_first_values()
    graph, then, otherwise = model.main, model.subgraph(), model.subgraph()
    for branch in then, otherwise:
        x = branch.input([3])
        variable = branch.input([], "RESOURCE") if passes_handle else handle(branch)
        if branch is then:
            accumulate(branch, variable, x)
        branch.op("NEG", [read(branch, variable)], [branch.output([3])])
    variable = handle(graph)
    x, adds = graph.input([3], name="x"), graph.input([1], bool, "adds")
    options = schema.IfOptionsT(then.index, otherwise.index)
    graph.op("IF", [adds, x, *[variable] * passes_handle], [graph.output([3], name="y")], options)
    graph.table.outputs.append(read(graph, variable))
    return model


def accumulator_in_loop(passes_handle):
    """Adds x `count` times. Nothing reads the loop's own outputs."""
    model = with_first_values()
    graph, test, body = model.main, model.subgraph(), model.subgraph()
    types = [([1], np.int32), ([3], np.float32), ([], "RESOURCE")][: 2 + passes_handle]
    count, *_ = (test.input(*each) for each in types)
    test.op("GREATER", [count, test.constant(np.int32([0]))], [test.output([1], bool)])
    count, x, *passed = (body.input(*each) for each in types)
    body.op("SUB", [count, body.constant(np.int32([1]))], [body.output([1], np.int32)])
    accumulate(body, passed[0] if passed else handle(body), x)
    body.table.outputs += [x, *passed]
    variable = handle(graph)
    x, count = graph.input([3], name="x"), graph.input([1], np.int32, "count")
    results = [graph.tensor(*each) for each in types]
    options = schema.WhileOptionsT(test.index, body.index)
    graph.op("WHILE", [count, x, variable][: len(types)], results, options)
    graph.table.outputs = [read(graph, variable)]
    return model


def recurrent():
    """Its RNN overwrites a variable tensor."""
    model = TfliteModel()
    graph = model.main
    weights = (graph.constant(floats(*shape)) for shape in [(2, 3), (2, 2), (2,)])
    inputs = [graph.input([1, 3], name="x"), *weights]
    hidden = graph.tensor([1, 2], name="hidden", isVariable=True)
    options = schema.RNNOptionsT(schema.ActivationFunctionType.TANH)
    graph.op("RNN", [*inputs, hidden], [graph.output([1, 2], name="y")], options)
    return model


def recurrent_in_float16():
    """The converter also stores the state's first value in float16, behind a DEQUANTIZE."""
    model = recurrent()
    graph = model.main
    hidden = graph.table.operators[0].inputs[-1]
    graph.op("DEQUANTIZE", [graph.constant(np.float16([[0.5, -1]]))], [hidden])
    graph.table.operators.reverse()
    return model


def call(graph, callee, x, y):
    options = schema.StableHLOCompositeOptionsT("f", callee, list(flexbuffers.Dumps({})))
    graph.op("STABLEHLO_COMPOSITE", [x], [y], options)
    return y


def nested_composites(depth, calls=1):
    """Each level calls the next `calls` times in a row, and the last one computes a sine."""
    model = TfliteModel()
    *callers, last = [model.main, *(model.subgraph() for _ in range(depth))]
    for graph in callers:
        x = graph.input([3])
        for _ in range(calls):
            x = call(graph, graph.index + 1, x, graph.tensor([3]))
        graph.table.outputs = [x]
    last.op("SIN", [last.input([3])], [last.output([3])])
    return model


def flex_op(graph, op, inputs, outputs, **attributes):
    node = node_def_pb2.NodeDef(name=op, op=op)
    for name, value in attributes.items():
        if isinstance(value, tf.DType):
            node.attr[name].type = value.as_datatype_enum
        else:
            setattr(node.attr[name], {bytes: "s", float: "f"}[type(value)], value)
    builder = flexbuffers.Builder()
    with builder.Vector():
        builder.String(op)
        # A NodeDef is no UTF-8, but it is stored as a string.
        builder.String(RawText(node.SerializeToString()))
    graph.op("Flex" + op, inputs, outputs, bytes(builder.Finish()))


class RawText(bytes):
    def encode(self, _):
        return bytes(self)


def flex_leaky_relu(**attributes):
    model = TfliteModel()
    graph = model.main
    x, y = graph.input([5], name="x"), graph.output([5], name="y")
    flex_op(graph, "LeakyRelu", [x], [y], T=tf.float32, **attributes)
    return model


def flex_tables(shared_names):
    """Looks x up in each table. The first maps 1, 2 to 10, 20, the next to 100, 200."""
    model = TfliteModel()
    graph = model.main
    x = graph.input([3], np.int64, "x")
    for number, attributes in enumerate(shared_names):
        table = graph.tensor([], "RESOURCE")
        flex_op(
            graph,
            "HashTableV2",
            [],
            [table],
            key_dtype=tf.int64,
            value_dtype=tf.float32,
            **attributes,
        )
        keys, values = np.int64([1, 2]), np.float32([10, 20]) * 10**number
        types = {"Tin": tf.int64, "Tout": tf.float32}
        contents = [graph.constant(keys), graph.constant(values)]
        flex_op(graph, "LookupTableImportV2", [table, *contents], [], **types)
        inputs = [table, x, graph.constant(np.float32(-1))]
        flex_op(graph, "LookupTableFindV2", inputs, [graph.output([3])], **types)
    return model


def table():
    model = TfliteModel()
    graph, init = model.main, model.subgraph()
    options = schema.HashtableOptionsT(7, schema.TensorType.INT64, schema.TensorType.STRING)
    graph.op("CALL_ONCE", [], [], schema.CallOnceOptionsT(init.index))
    inner, outer = (each.tensor([1], "RESOURCE") for each in (init, graph))
    init.op("HASHTABLE", [], [inner], options)
    graph.op("HASHTABLE", [], [outer], options)
    contents = map(init.constant, [np.int64([5, 1]), np.array([b"five", b"one"], object)])
    init.op("HASHTABLE_IMPORT", [inner, *contents], [])
    inputs = [outer, graph.input([3], np.int64, "x"), graph.constant(np.array([b"?"], object))]
    graph.op("HASHTABLE_FIND", inputs, [graph.output([3], object, "y")])
    return model
