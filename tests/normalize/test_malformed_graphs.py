"""Each kind of graph that mutation and fuzzing have found a fault with, and the usual suspects."""

import pytest
import tensorflow as tf
from harness.control_flow import switches_and_frames
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, ints, save, v1
from harness.raw_graphs import FLOAT, RawGraph

NAME = "culprit"


def cycle(graph):
    return graph.add("AddV2", graph.x, graph.add("Neg", NAME), name=NAME)


def twice_named(graph):
    return graph.add("Neg", graph.add("Abs", graph.x, name=NAME), name=NAME)


def reshaped(*sizes):
    return lambda graph: graph.add("Reshape", graph.x, graph.constant(sizes), name=NAME)


def contradicted_later(graph):
    """Only the second user says that x has 5 columns."""
    first = graph.add("AddV2", graph.x, graph.constant([1, 2, 3], FLOAT), name=NAME)
    second = graph.add("EnsureShape", graph.x, shape=tf.TensorShape([None, 5]))
    totals = (graph.add("Sum", part, graph.constant([1])) for part in (first, second))
    return graph.add("AddV2", *totals)


def joined_past_int32(graph):
    part = graph.placeholder([2**30])
    return graph.add("ConcatV2", part, part, graph.constant(0), N=2, name=NAME)


def overflowing(op, amounts, type_attribute):
    def build(graph):
        inputs = graph.placeholder([3]), graph.constant(amounts, tf.int64)
        return graph.add(op, *inputs, name=NAME, **{type_attribute: tf.int64})

    return build


MALFORMED = {
    "cycle": (3, cycle),
    "dangling_input": (3, lambda g: g.add("Neg", NAME)),
    "twice_named": (3, twice_named),
    "too_few_inputs": (3, lambda g: g.add("AddV2", g.x, name=NAME)),
    "mistyped_attribute": (3, lambda g: g.add("LeakyRelu", g.x, alpha=b"1", name=NAME)),
    "two_open_sizes": (3, reshaped(-1, 3, -1)),
    "matrix_for_a_shape": (3, reshaped([1], [-1])),
    "contradicted_later": (3, contradicted_later),
    "binary_op_composed": (
        3,
        lambda g: g.add("_UnaryOpsComposition", g.x, op_names=[b"AddV2"], name=NAME),
    ),
    "joined_past_int32": (4, joined_past_int32),
    "overflowing_pad": (3, overflowing("Pad", [[2**62, 2**62]], "Tpaddings")),
    "overflowing_tile": (3, overflowing("Tile", [2**62], "Tmultiples")),
    "negative_size": (
        3,
        lambda g: g.add("Fill", g.constant([-2]), g.constant(1, FLOAT), name=NAME),
    ),
    "axis_named_twice": (3, lambda g: g.add("ReverseV2", g.x, g.constant([1, -1]), name=NAME)),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_refusal_names_the_node(name):
    exit_code, build = MALFORMED[name]
    graph = RawGraph(shape=[None, None])
    assert NAME in refusal(exit_code, *graph.save(build(graph)))


def test_cycle_above_an_input_does_not_matter():
    graph = RawGraph()
    model = convert(*graph.save(graph.add("Neg", cycle(graph))), "--inputs", NAME)
    assert_same(model(floats(2)), [-floats(2)])


def test_function_cannot_replace_an_op():
    graph = RawGraph()
    graph.function("Identity", "n0:y:0").add("Neg", "a")
    assert_same(convert(*graph.save(graph.x))(floats(2)), [floats(2)])


@pytest.mark.parametrize("opset", [13, 15])
@pytest.mark.parametrize("shape", [(0, 6), (None, 6)])
def test_open_size_beside_a_zero(shape, opset):
    graph = Frozen(lambda x: tf.reshape(x, [0, 2, -1]), floats(0, 6), shapes=[shape])
    model = convert(graph.save(), *graph.flags, "--opset", opset)
    assert_same(model(*graph.arrays), graph.expected())


FAILING = {
    "gather": lambda: tf.gather(ints([1, 2]), 7),
    "gather_nd": lambda: tf.gather_nd(ints([[1, 2]]), [0, 2]),
    "scatter_nd": lambda: tf.reduce_sum(tf.tensor_scatter_nd_update(ints([1, 2]), [[2]], [5])),
    "division": lambda: tf.truncatediv(7, 0),
}


@pytest.mark.parametrize("opset", [11, 15, 26])
@pytest.mark.parametrize("name", FAILING)
def test_constant_that_fails_in_a_branch(name, opset):
    graph = Frozen(lambda x: tf.cond(x > 0, lambda: x, FAILING[name]), ints(3))
    model = convert(graph.save(), *graph.flags, "--opset", opset)
    assert "a run that gets there fails" in model.messages
    assert_same(model(ints(3)), graph.expected())
    if name != "division":
        with pytest.raises(Exception, match=r"out of data bounds|invalid indi?[ce]"):
            model(ints(-1))


def test_contradiction_that_only_a_loop_s_settled_sizes_show():
    def step(state, row):
        column = state[:, None]
        return tf.tanh(tf.matmul(column, tf.transpose(column, name="row"), name=NAME)[:, 0] + row)

    graph = Frozen(lambda x: tf.scan(step, x), floats(2, 3), shapes=[(None, 3)])
    proto = graph.graph.as_graph_def()
    (product,) = (n for f in proto.library.function for n in f.node_def if n.op == "MatMul")
    product.input[1] = product.input[0]
    assert NAME in refusal(3, save(proto), *graph.flags)


def test_open_size_that_divides_no_row_of_a_free_batch():
    def halved(x):
        return tf.reshape(x, [tf.shape(x)[0], -1, 2], name=NAME)

    graph = Frozen(halved, floats(2, 3, 3), shapes=[(None, 3, 3)])
    assert NAME in refusal(3, graph.save(), *graph.flags)


def test_back_edge_that_is_read_as_a_constant_of_its_loop():
    with tf.Graph().as_default() as graph, switches_and_frames():
        limit = v1.placeholder(tf.int32, [], "limit")
        tf.identity(v1.while_loop(lambda i: i < limit, lambda i: i + 1, [0]), "y")
    graph_def = graph.as_graph_def()
    [enter] = [node for node in graph_def.node if "limit" in node.input]
    enter.input[0] = "while/NextIteration"
    assert enter.name in refusal(3, save(graph_def), "--outputs", "y")
