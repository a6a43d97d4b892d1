"""Nodes that are valid ONNX, but that ONNX Runtime gets wrong for some inputs."""

import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, ints

PRODUCTS = {
    "of squares": (lambda a, b: tf.matmul(a * a, b, transpose_a=True), [3, None, 4], [3, None, 5]),
    "with a row": (lambda a, b: tf.matmul(a, b, transpose_b=True) + 1, [1, 4, None], [3, 1, None]),
    "one matrix and a batch": (tf.matmul, [1, 4, None], [3, None, 5]),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_sum_of_no_terms_is_zero(name):
    function, *shapes = PRODUCTS[name]

    def operands(inner):
        return [floats(*[inner if size is None else size for size in shape]) for shape in shapes]

    graph = Frozen(function, *operands(3), shapes=shapes)
    model = convert(graph.save(), *graph.flags)
    # The first run leaves its results in the memory that the second one gets.
    for inner in (3, 0):
        for results in model.in_each_runtime(*operands(inner)):
            assert_same(results, graph.expected(*operands(inner)))


def test_a_range_across_all_of_int32():
    graph = Frozen(lambda x: x + tf.range(-(2**31) + 5, 2**31 - 1, 2**16), ints(0))
    model = convert(graph.save(), *graph.flags)
    assert_same(model(ints(0)), [ints(range(-(2**31) + 5, 2**31 - 1, 2**16))])
