"""A weight is stored once, however many nodes use it."""

from pathlib import Path

import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats

KERNEL = floats(3, 3, 32, 32) / 17


def conv(x, kernel):
    return tf.nn.conv2d(x, kernel, 1, "SAME")


def as_matrix(kernel):
    return tf.reshape(kernel, [-1, 32])


STEPS = {
    "plain": lambda x, kernel, i: conv(x, kernel),
    "scaled alike": lambda x, kernel, i: (conv(x, kernel) + floats(32, seed=i)) * floats(32),
    "scaled differently": lambda x, kernel, i: conv(x, kernel) * floats(32, seed=i),
    "scaled once": lambda x, kernel, i: conv(x, kernel) * (floats(32) if i == 2 else 1),
    "also transposed": lambda x, kernel, i: (
        tf.tanh(tf.matmul(x, as_matrix(kernel), transpose_b=True)) @ as_matrix(kernel)
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_one_copy(name):
    def function(x):
        kernel = tf.constant(KERNEL)
        for i in range(4):
            x = tf.nn.relu(STEPS[name](x, kernel, i))
        return x

    image = floats(1, 5, 5, 32)
    graph = Frozen(function, image)
    model = convert(graph.save(), *graph.flags)
    assert Path(model.path).stat().st_size < 1.3 * KERNEL.nbytes
    assert_same(model(image), graph.expected())


def test_other_folds_of_one_weight_stay_apart():
    def function(x):
        kernel = tf.constant(floats(64, 64))
        halves = tf.split(kernel, 2, 1)
        folds = [kernel * 2, kernel * 3, 2 / kernel, kernel / 2, kernel[::-1], kernel[:, ::-1]]
        return [x @ each for each in [*halves, *folds, tf.transpose(kernel)]]

    graph = Frozen(function, floats(2, 64))
    assert_same(convert(graph.save(), *graph.flags)(floats(2, 64)), graph.expected())
