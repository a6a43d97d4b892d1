"""Steps that matchers and rewrites look back through. Each takes a RawGraph and a [2,2] tensor."""

import tensorflow as tf

from harness.raw_graphs import BOOL, FLOAT, INT32


def unary(*ops):
    def step(graph, x):
        for op in ops:
            x = graph.add(op, x)
        return x

    return step


def with_constant(op, values, dtype=INT32):
    return lambda graph, x: graph.add(op, x, graph.constant(values, dtype))


def reverse(graph, x):
    lengths = graph.constant([1, 2], tf.int64)
    return graph.add("ReverseSequence", x, lengths, seq_dim=1)


transpose = with_constant("Transpose", [1, 0])


def casts(graph, x):
    x = graph.add("Cast", x, SrcT=FLOAT, DstT=INT32)
    return graph.add("Cast", x, SrcT=INT32, DstT=FLOAT)


def pad_and_slice(graph, x):
    x = graph.add("Pad", x, graph.constant([[0, 0], [1, 0]]))
    return graph.add("Slice", x, graph.constant([0, 0]), graph.constant([-1, 2]), Index=INT32)


def reshapes(graph, x):
    x = graph.add("ExpandDims", x, graph.constant(0))
    return graph.add("Reshape", x, graph.constant([-1, 2]))


def conditional(graph, x):
    total = graph.add("Sum", x, graph.constant([0, 1]))
    switch = graph.add("Switch", x, graph.add("Cast", total, SrcT=FLOAT, DstT=BOOL))
    return graph.add("Merge", graph.add("Neg", switch), graph.add("Abs", switch + ":1"), N=2)


STEPS = {
    "identities": unary("Identity"),
    "activations": unary("Relu", "Neg"),
    "clips": with_constant("Minimum", 3, FLOAT),
    "scales": with_constant("Mul", -1, FLOAT),
    "shifts": with_constant("AddV2", [1, 2], FLOAT),
    "products": with_constant("MatMul", [[0, 1], [1, 0]], FLOAT),
    "reversals": reverse,
    "transposed_reversals": lambda graph, x: transpose(graph, reverse(graph, x)),
    "transposed_activations": lambda graph, x: graph.add("Abs", transpose(graph, x)),
    "diamonds": lambda graph, x: graph.add("Maximum", x, graph.add("Neg", x)),
    "casts": casts,
    "pads_and_slices": pad_and_slice,
    "reshapes": reshapes,
    "conditionals": conditional,
}
