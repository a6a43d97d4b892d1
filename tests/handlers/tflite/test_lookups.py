import functools

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from harness.graphs import floats, ints
from harness.tflite_cases import ALL_KINDS, INT8, case, cases_test, graph_case
from harness.tflite_models import options_of, tensor_type
from harness.tflite_operands import const, weights

X = floats(2, 3, 4)
TABLE = floats(5, 64)
IDS = ints([3, 0, 3, 4])
WORDS = np.array([b"one", b"", b"three"], object)
picks = functools.partial(case, kinds=INT8, one_scale=True)

test_gathers = cases_test(
    [
        picks("GATHER", X, ints([[2, 0], [1, 1]]), axis=-2, kinds=ALL_KINDS),
        picks(
            "GATHER from a constant",
            const(X),
            np.int64([3, 0]),
            axis=2,
            kinds=(*INT8, "dequantized"),
        ),
        case("GATHER one", X, np.int16(1)),
        picks("GATHER batches", X, ints([[3, 0], [1, 2]]), axis=2, batch_dims=1),
        case("GATHER batches from the end", X, ints([[2, 0], [1, 2]]), axis=1, batch_dims=-1),
        case("GATHER strings", WORDS, ints([2, 1])),
        picks("GATHER_ND", X, ints([[[1, 2]], [[0, 0]]]), fixed=[(), (-1,)]),
        case("GATHER_ND strings", WORDS, const(np.int64([[2], [0]]))),
    ]
)

SPARSE = (IDS, ints([[0, 0], [0, 1], [2, 0], [2, 2]]), [4, 3], np.float32([1, 2, 0.5, 3]))

test_embeddings = cases_test(
    [
        picks("EMBEDDING_LOOKUP", IDS, const(TABLE)),
        case("EMBEDDING_LOOKUP fed table", ints([1, 0]), X),
        *(
            case(f"EMBEDDING_LOOKUP {name}", IDS, table, kinds=("hybrid",), flags=flags)
            for name, table, flags in (
                ("one scale", weights(TABLE), ()),
                ("scale for each row", weights(TABLE, 0), ()),
                ("three axes", weights(TABLE.reshape(5, 8, 8), 0), ()),
                ("int4", weights(TABLE, 0, bits=4), ()),
                ("int2", weights(TABLE, 0, bits=2), ()),
                ("blocks", weights(TABLE, bits=4, block_size=32), ()),
                ("blocks dequantized", weights(TABLE, bits=4, block_size=32), ("--dequantize",)),
            )
        ),
        *(
            case(
                f"EMBEDDING_LOOKUP_SPARSE {each}",
                *SPARSE,
                const(floats(5, 2, 3)),
                combiner=each,
                fixed=[(), (1,), ()],
                needs=16,
            )
            for each in ("SUM", "MEAN", "SQRTN")
        ),
        case(
            "EMBEDDING_LOOKUP_SPARSE three axes",
            IDS,
            ints([[0, 0, 0], [0, 1, 0], [0, 1, 1], [1, 2, 0]]),
            [2, 3, 2],
            SPARSE[3],
            const(TABLE),
            combiner="MEAN",
            fixed=[(), (1,), ()],
            needs=16,
        ),
    ]
)


def with_table(keys, values):
    """CALL_ONCE fills a table, and the model gives what it finds there and the table's size."""
    options = options_of(
        "HASHTABLE",
        table_id=7,
        key_dtype=tensor_type(keys.dtype),
        value_dtype=tensor_type(values.dtype),
    )

    def handle(graph):
        table = graph.tensor([1], "RESOURCE")
        graph.op("HASHTABLE", [], [table], options)
        return table

    def add_operators(graph, inputs, outputs):
        first = graph.model.subgraph()
        first.op(
            "HASHTABLE_IMPORT", [handle(first), first.constant(keys), first.constant(values)], []
        )
        graph.op("CALL_ONCE", [], [], schema.CallOnceOptionsT(first.index))
        table = handle(graph)
        graph.op("HASHTABLE_FIND", [table, *inputs], outputs[:1])
        graph.op("HASHTABLE_SIZE", [table], outputs[1:])

    return add_operators


NUMBERS = np.int64([7, -2, 1 << 40])
QUERY = np.array([[b"three", b"four"], [b"", b"one"]], object)

test_tables = cases_test(
    [
        graph_case(
            "words_to_numbers",
            with_table(WORDS, NUMBERS),
            QUERY,
            const(np.int64([-1])),
            gives=[np.int64] * 2,
        ),
        graph_case(
            "numbers_to_words",
            with_table(NUMBERS, WORDS),
            np.int64([1 << 40, 0, 7]),
            const(np.array([b"?"], object)),
            gives=[object, np.int64],
        ),
        graph_case(
            "repeated_key",
            with_table(WORDS[[0, 2, 0]], NUMBERS),
            QUERY,
            const(np.int64([-1])),
            gives=[np.int64] * 2,
        ),
        case(
            "HASHTABLE_LOOKUP",
            ints([9, 4, -5, 0]),
            [-5, 0, 9],
            const(floats(3, 2)),
            gives=[np.float32, np.uint8],
            kinds=INT8,
            one_scale=True,
        ),
        case(
            "HASHTABLE_LOOKUP fed values",
            ints([9, 4]),
            [-5, 0, 9],
            floats(3, 2),
            gives=[np.float32, np.uint8],
        ),
        case(
            "HASHTABLE_LOOKUP strings",
            ints([9, 4, -5]),
            [-5, 0, 9],
            const(WORDS),
            gives=[object, np.uint8],
        ),
    ]
)
