import numpy as np
import pytest
import tensorflow as tf
from harness.converter import convert, refusal
from harness.graphs import Frozen, floats

X = floats(200, 100)
UNIFORM = (0.5, 12**-0.5)


@pytest.mark.parametrize("shapes", [None, [[None, None]]])
@pytest.mark.parametrize(
    ("draw", "moments"),
    [
        (tf.random.uniform, UNIFORM),
        (lambda shape: tf.random.uniform(shape, dtype=tf.float16), UNIFORM),
        (lambda shape: tf.random.normal(shape, dtype=tf.float64), (0, 1)),
        (lambda shape: tf.random.stateless_uniform(shape, [1, 2]), UNIFORM),
        (lambda shape: tf.random.stateless_normal(shape, [1, 2]), (0, 1)),
    ],
)
def test_type_shape_and_distribution(draw, moments, shapes):
    graph = Frozen(lambda x: [draw(tf.shape(x)), draw(tf.shape(x))], X, shapes=shapes)
    model = convert(graph.save(), *graph.flags)
    expected = graph.expected()[0]
    assert ("seed is ignored" in model.messages) == np.array_equal(*graph.expected())
    for noise in model(X):
        assert (noise.dtype, noise.shape) == (expected.dtype, expected.shape)
        wide = noise.astype(np.float64)
        np.testing.assert_allclose([wide.mean(), wide.std()], moments, atol=0.04)


def test_opsets_without_a_kernel_are_refused():
    graph = Frozen(lambda x: x + tf.random.uniform([100]), X)
    assert "RandomUniform" in refusal(4, graph.save(), "--opset", 22)
