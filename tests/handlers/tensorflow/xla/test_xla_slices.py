"""XLA's ops that read, write, pad or only pass on parts of a tensor."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test
from harness.xla import compiled, gather_numbers, on_scalars, scatter_numbers, xla_case
from tensorflow.compiler.tf2xla.python import xla

# Inside, before the start, past the end, and past int32 either way.
STARTS = ints([[1, 2, 0], [-1, -7, 1], [9, 4, 9], [2**32, -(2**32) + 1, 2**31]], np.int64)
TYPES = (tf.bool, tf.int8, tf.uint16, tf.int64, tf.uint64, tf.float16, tf.float64)


def windows(x, update, starts):
    rows = tf.unstack(starts, 4)
    sizes = tf.shape(update, tf.int64)
    return [
        *(xla.dynamic_slice(x, row, sizes) for row in rows),
        *(xla.dynamic_update_slice(x, update, row) for row in rows),
        xla.dynamic_slice(x, rows[0], ints([3, 0, 1], np.int64)),
        xla.dynamic_update_slice(x, update[:, :0], rows[0]),
        xla.dynamic_update_slice(x, -x, rows[2]),
        xla.dynamic_update_slice(x, update[:, :, :1], [5, 1, 2]),
        xla.dynamic_update_slice(x[0, 0, 0], update[0, 0, 0], ints([])),
    ]


def windows_of_each_type(x, start):
    typed = [*(tf.cast(x, dtype) for dtype in TYPES), tf.complex(x, -x)]
    return [xla.dynamic_update_slice(y, xla.dynamic_slice(y, start, [2]), [0]) for y in typed]


def pads(x, fill, edges):
    return [
        xla.pad(x, fill, [1, 0], [0, 2], [0, 0]),
        xla.pad(x, fill, [-1, 2], [1, -3], [2, 1]),
        xla.pad(x, fill, [-4, 0], [3, -4], [0, 0]),
        xla.pad(x[:0], fill, [1, 0], [1, 0], [2, 1]),
        xla.pad(x > 0, True, [0, -1], [1, 0], [1, 0]),
        xla.pad(x, fill, tf.shape(edges) - 2, tf.shape(edges), [0, 1]),
    ]


def gathers(x, indices):
    in_step = {"operand_batching_dims": [0], "start_indices_batching_dims": [0]}
    return [
        xla.gather(x, indices, gather_numbers([2, 3], [0], [0], 2), [1, 5, 4]),
        xla.gather(x, indices, gather_numbers([0, 2, 4], [], [1], 2), [2, 3, 4]),
        xla.gather(x, indices, gather_numbers([1], [0, 2], [2, 0], 1), [1, 2, 1]),
        xla.gather(x, indices, gather_numbers([0, 1], [1], [1, 2, 0], 0), [2, 1, 3]),
        xla.gather(x, indices[0], gather_numbers([0, 1], [1], [0, 2], 0), [3, 1, 4]),
        xla.gather(x, indices[:0], gather_numbers([1], [0, 1], [0, 1], 1), [1, 1, 4]),
        xla.gather(x, indices, gather_numbers([2], [1], [1], 2, **in_step), [1, 1, 2]),
    ]


def scatters(x, indices, updates):
    def scatter(indices, updates, combine, *numbers, **more):
        return xla.scatter(
            x, indices, updates, on_scalars(combine), scatter_numbers(*numbers, **more)
        )

    in_step = {"input_batching_dims": [0], "scatter_indices_batching_dims": [0]}
    return [
        scatter(indices, updates, tf.add, [1, 2], [0], [0, 1], 1),
        scatter(indices[:, 1], updates, lambda _, new: new, [1, 2], [0], [1], 1),
        scatter(indices, updates[:, :, 0], tf.maximum, [1], [0, 2], [2, 0], 1),
        scatter(indices[:, 0], tf.transpose(updates), tf.multiply, [0, 1], [2], [0], 1),
        scatter(indices[:0], updates[:0], tf.minimum, [1, 2], [0], [0, 1], 1),
        scatter(indices[:4], updates[:4, :, 0], tf.add, [], [1, 2], [1], 2, **in_step),
    ]


def hints(x, row, size):
    return [
        xla.sharding(x),
        *xla.optimization_barrier(x, row),
        xla.set_bound(size, 3),
        tf.reduce_sum(xla.set_dynamic_dimension_size(x, 1, size), 1),
        xla.add(x, row, broadcast_dims=[0]),
        xla.sub(row, x, broadcast_dims=[0]),
    ]


def precisions(x):
    return [
        *(xla.reduce_precision(x, *bits) for bits in [(5, 10), (8, 7), (4, 1), (3, 23), (11, 52)]),
        xla.reduce_precision(tf.cast(x, tf.float16), 5, 3),
    ]


def tiles(x):
    parts = tf.raw_ops.XlaSplitND(input=x, N=6, num_splits=[2, 3], paddings=[1, 0])
    return [*parts, tf.raw_ops.XlaConcatND(inputs=parts, num_concats=[3, 2], paddings=[0, 1])]


def traced(function):
    specs = tf.TensorSpec([2]), tf.TensorSpec([], tf.int32)
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def loop(x, count):
    goes_on, step = traced(lambda _, n: n > 0), traced(lambda y, n: (y * 2 + 1, n - 1))
    return [xla.while_loop([x, n], goes_on, step)[0] for n in (count, -count)]


def branches(x, count):
    choices = traced(lambda y, _: -y), traced(lambda y, _: y * y)
    return [xla.gen_xla_ops.xla_if(count > n, [x, count], *choices, [tf.float32]) for n in (0, 9)]


TIES = 1 + np.arange(1, 9) * np.float32([[2**-2], [2**-8], [2**-11]])
EXTREMES = [0, 65519, 65520, 6.1e-5, 6.104e-5, 3e-6, 3.4e38, np.inf, np.nan]

test_xla_slices = cases_test(
    [
        xla_case(
            "windows", windows, floats(3, 6, 4), floats(2, 3, 4), STARTS, fixed=[(), (), (1,)]
        ),
        xla_case(
            "types",
            windows_of_each_type,
            np.float32([0, 3, 7, 0, 100]),
            ints([2]),
            fixed=[(), (0,)],
        ),
        xla_case("pads", pads, floats(3, 4), np.float32(7), floats(1, 3)),
        xla_case("gathers", gathers, floats(3, 5, 4), ints([[1, 2], [-3, 9], [4, 0]])),
        xla_case(
            "scatters",
            scatters,
            floats(4, 5, 3),
            ints([[1, 2], [1, 3], [-1, 0], [3, 4], [4, 0], [1, 2]]),
            floats(6, 2, 3),
        ),
        xla_case("hints", hints, floats(2, 3), floats(2), ints(2)),
        xla_case(
            "precisions",
            precisions,
            np.outer([1, -1], [*TIES.flat, *EXTREMES, *floats(50)]).astype(np.float32),
            assert_same=np.testing.assert_array_equal,
        ),
        xla_case("tiles", tiles, floats(3, 6)),
        xla_case("loop", loop, floats(2), ints(3), fixed=(0,)),
        # TensorFlow can't compile an XlaIf that Python has made.
        case(
            "branches", branches, floats(2), ints(3), fixed=(0,), reference=lambda x, _: [-x, x * x]
        ),
    ]
)


def decoding_step(cache, token, index):
    """Takes the cache apart and stacks it again, as keras-hub's decoders do."""
    layers, total = [], tf.cast(tf.shape(cache[:, 0])[2], tf.float32)
    for layer in range(cache.shape[1]):
        parts = [
            xla.dynamic_update_slice(part, token * (layer - i), [0, index, 0])
            for own in [cache[:, layer]]
            for i, part in enumerate([own[:, 0], own[:, 1]])
        ]
        total += tf.reduce_sum(parts[0] * parts[1], 1)
        layers.append(tf.stack(parts, 1))
    return total, tf.stack(layers, 1)


@pytest.mark.parametrize("layers", [1, 3])
def test_a_cache_is_written_at_once(layers):
    arrays = floats(2, layers, 2, 7, 4), floats(2, 2, 4), ints(6)
    graph = Frozen(
        compiled(decoding_step), *arrays, shapes=[[None, layers, 2, None, 4], [None, None, 4], []]
    )
    model = convert(graph.save(), *graph.flags)
    for results in model.in_each_runtime(*arrays):
        assert_same(results, graph.expected())
    nodes = {output: node for node in model.proto.graph.node for output in node.output}
    written = nodes[model.proto.graph.output[1].name]
    cache = model.proto.graph.input[0].name
    assert (written.op_type, written.input[0]) == ("ScatterND", cache)
    readers = [node.op_type for node in nodes.values() if cache in node.input]
    assert sorted(set(readers) - {"Shape"}) == ["ScatterND", "Slice"]


def scatter_by(combine, numbers):
    return lambda x: xla.scatter(x, [[0]], x[:1], on_scalars(combine), numbers)


@pytest.mark.parametrize(
    ("function", "exit_code", "message"),
    [
        (scatter_by(tf.pow, scatter_numbers([], [0], [0], 1)), 4, "computation '__inference_"),
        (scatter_by(tf.add, scatter_numbers([], [0], [1], 1)), 3, "indexed axes [1]"),
        (scatter_by(tf.add, scatter_numbers([0], [0], [0], 1)), 3, "window axes [0]"),
        (lambda x: xla.dynamic_slice(x, [0], [4]), 3, "does not fit"),
        (lambda x: xla.dynamic_update_slice(x, x[None], [0]), 3, "[1,3]"),
        (lambda x: xla.reduce_precision(x, 5, 0), 4, "no bits"),
    ],
)
def test_refusals(function, exit_code, message):
    graph = Frozen(function, floats(3))
    assert message in refusal(exit_code, graph.save(), *graph.flags)
