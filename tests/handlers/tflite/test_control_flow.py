"""Operators that run subgraphs or keep variables, and those that the loader resolves."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from harness.graphs import floats, ints
from harness.tflite_cases import cases_test, graph_case
from harness.tflite_models import options_of

X = floats(2, 3)
MATRIX = [-1, 3]


def subgraph(graph, types, compute):
    """`types` has the shape and the element type of each input. Returns the subgraph's index."""
    inner = graph.model.subgraph()
    inner.table.outputs = compute(inner, *(inner.input(*each) for each in types))
    return inner.index


def mapping(graph, op, *constants):
    def compute(inner, x):
        return [inner.apply(op, x, *map(inner.constant, constants), shape=MATRIX)]

    return subgraph(graph, [(MATRIX,)], compute)


def branches(graph, inputs, outputs):
    options = schema.IfOptionsT(mapping(graph, "TANH"), mapping(graph, "MUL", X[0]))
    graph.op("IF", inputs, outputs, options)


def loop(step):
    """Counts its first input down to 0. `step` makes the next matrix, and the third input stays."""
    types = [((), np.int32), (MATRIX,), ([3],)]

    def test(inner, count, *_):
        return [inner.apply("GREATER", count, inner.constant(ints(0)), dtype=bool)]

    def body(inner, count, x, row):
        fewer = inner.apply("SUB", count, inner.constant(ints(1)), dtype=np.int32)
        return [fewer, step(inner, count, x, row), row]

    def add_operators(graph, inputs, outputs):
        options = schema.WhileOptionsT(subgraph(graph, types, test), subgraph(graph, types, body))
        graph.op("WHILE", inputs, outputs, options)

    return add_operators


def scaled(graph, _, x, row):
    return graph.apply("MUL", x, row, shape=MATRIX)


def doubled(graph, _, x, __):
    return graph.apply("CONCATENATION", x, x, shape=MATRIX, axis=0)


def branching(graph, count, x, _):
    y = graph.tensor(MATRIX)
    branches(graph, [graph.apply("EQUAL", count, graph.constant(ints(2)), dtype=bool), x], [y])
    return y


def composite(graph, inputs, outputs):
    options = options_of(
        "STABLEHLO_COMPOSITE",
        name="any.name",
        composite_attributes=[0],
        decomposition_subgraph_index=mapping(graph, "SIN"),
    )
    graph.op("STABLEHLO_COMPOSITE", inputs, outputs, options)


LOOP_TYPES = [np.int32, np.float32, np.float32]

test_subgraphs = cases_test(
    [
        *(graph_case(f"IF_{each}", branches, np.array([each]), X) for each in (True, False)),
        graph_case("IF_constant", branches, True, X),
        *(
            graph_case(f"WHILE_{count}", loop(scaled), ints(count), X, X[1], gives=LOOP_TYPES)
            for count in (0, 3)
        ),
        graph_case("WHILE_grows", loop(doubled), 2, X, X[1], gives=LOOP_TYPES),
        graph_case("WHILE_with_IF", loop(branching), ints(3), X, X[1], gives=LOOP_TYPES),
        graph_case("STABLEHLO_COMPOSITE", composite, X),
    ]
)


def handle(graph):
    return graph.apply("VAR_HANDLE", dtype="RESOURCE", container="", shared_name="total")


def accumulated(graph, x):
    """Adds to the variable, and reads it again."""
    variable = handle(graph)
    total = graph.apply("ADD", graph.apply("READ_VARIABLE", variable, shape=X.shape), x)
    graph.op("ASSIGN_VARIABLE", [variable, total], [])
    return graph.apply("READ_VARIABLE", variable, shape=X.shape)


def with_variable(add_operators):
    def add_all(graph, inputs, outputs):
        first = graph.model.subgraph()
        first.op("ASSIGN_VARIABLE", [handle(first), first.constant(-2 * X)], [])
        graph.op("CALL_ONCE", [], [], schema.CallOnceOptionsT(first.index))
        add_operators(graph, inputs, outputs)

    return add_all


def running_total(graph, inputs, outputs):
    graph.op("NEG", [accumulated(graph, inputs[0])], outputs)


def total_in_a_branch(graph, inputs, outputs):
    adds = subgraph(graph, [(X.shape,)], lambda inner, x: [accumulated(inner, x)])
    graph.op("IF", inputs, outputs[:1], schema.IfOptionsT(adds, mapping(graph, "NEG")))
    graph.op("READ_VARIABLE", [handle(graph)], outputs[1:])


test_variables = cases_test(
    [
        graph_case("total", with_variable(running_total), X, has_state=True, fixed=None),
        graph_case("reset", with_variable(running_total), X, flags=("--reset-state",)),
        *(
            graph_case(
                f"in_a_branch_{each}",
                with_variable(total_in_a_branch),
                np.array(each),
                X,
                gives=[np.float32] * 2,
                has_state=True,
                fixed=None,
            )
            for each in (True, False)
        ),
        graph_case(
            "in_a_loop",
            with_variable(loop(lambda graph, _, x, __: accumulated(graph, x))),
            ints(2),
            X,
            X[1],
            gives=LOOP_TYPES,
            has_state=True,
            fixed=None,
        ),
    ]
)


def plus_sparse(graph, inputs, outputs):
    def indices(*values):
        return schema.SparseIndexVector.Int32Vector, schema.Int32VectorT(list(values))

    rows = schema.DimensionMetadataT(schema.DimensionType.DENSE, 2)
    columns = schema.DimensionMetadataT(
        schema.DimensionType.SPARSE_CSR, 0, *indices(0, 2, 3), *indices(0, 2, 1)
    )
    stored = graph.tensor(
        X.shape,
        buffer=graph.model.buffer(floats(3).tobytes()),
        sparsity=schema.SparsityParametersT([0, 1], None, [rows, columns]),
    )
    dense = graph.apply("DENSIFY", stored, shape=X.shape)
    graph.op("ADD", [inputs[0], dense], outputs, options_of("ADD"))


test_sparse_weights = cases_test([graph_case("DENSIFY", plus_sparse, X)])
