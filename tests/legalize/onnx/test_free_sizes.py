import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats
from onnxruntime.capi.onnxruntime_pybind11_state import Fail


def converted(function, arrays, shapes, opset):
    graph = Frozen(function, *arrays, shapes=shapes)
    return convert(graph.save(), *graph.flags, "--opset", opset), graph.expected()


def test_a_slice_at_opset_10_shares_no_buffer_with_the_whole():
    def function(x):
        return tf.concat([tf.tanh(tf.sin(x)), tf.tanh(tf.abs(x[:, 1:] - x[:, :-1]))], 1)

    x = floats(4, 6)
    model, expected = converted(function, [x], [[None, None]], 10)
    assert_same(model(x), expected)


@pytest.mark.parametrize("equation", ["ab,dca->dcab", "da,bc->", "cba,cda->bd", "ba,cab->c"])
def test_an_einsum_takes_an_empty_input(equation):
    terms = equation.split("->")[0].split(",")
    arrays = [floats(*(0 if label == "a" else 2 for label in term)) for term in terms]
    shapes = [[None] * len(term) for term in terms]
    model, expected = converted(lambda *a: tf.einsum(equation, *a), arrays, shapes, 15)
    assert_same(model(*arrays), expected)


def test_below_opset_14_a_size_of_0_is_never_taken_for_another():
    def function(x, y):
        return tf.reshape(x, [tf.shape(x)[0], tf.shape(y)[0]])

    x = floats(0, 5)
    model, _ = converted(function, [x, floats(5)], [[None, None], [None]], 13)
    assert model(x, floats(7))[0].shape == (0, 7)
    np.testing.assert_array_equal(model(floats(2, 5), floats(5))[0], floats(2, 5))
    with pytest.raises(Fail, match="Reshape"):
        model(x, floats(0))
