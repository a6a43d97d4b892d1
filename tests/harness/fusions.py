"""Checks that a function becomes the expected ops, and still gives TensorFlow's results."""

import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from harness.converter import assert_same, convert
from harness.graphs import save


def each(**functions):
    return pytest.mark.parametrize("function", functions.values(), ids=functions)


def frozen_flags(function, arrays, free):
    """Saves the function's graph. Gives its trace, and the flags that convert it."""
    specs = [
        tf.TensorSpec([None if i in free else n for i, n in enumerate(x.shape)], x.dtype)
        for x in arrays
    ]
    traced = tf.function(lambda *xs: function(*xs), autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(traced)
    return traced, [
        save(frozen.graph.as_graph_def()),
        *("--inputs", ",".join(x.name for x in frozen.inputs)),
        *("--outputs", ",".join(y.name for y in frozen.outputs)),
    ]


def converted(function, *arrays, opset, free=(), also=()):
    """The axes in `free` have no fixed size. `also` holds more inputs to compare the results on."""
    _, flags = frozen_flags(function, arrays, free)
    model = convert(*flags, "--opset", opset)
    for inputs in [arrays, *also]:
        # Op by op, as TensorFlow's own fusions get some near misses wrong.
        expected = tf.nest.flatten(function(*map(tf.constant, inputs)))
        for results in model.in_each_runtime(*inputs):
            assert_same(results, [y.numpy() for y in expected])
    return model
