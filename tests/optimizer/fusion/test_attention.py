"""Attention, RotaryEmbedding and RMSNormalization in their spellings, and their near misses."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Q, K, V = floats(2, 4, 3, 8), floats(2, 4, 5, 8), floats(2, 4, 5, 6)
# The second query of the first sample sees no key.
SEEN = floats(2, 1, 3, 5) > -0.5
SEEN[0, 0, 1] = False
LOWEST = np.finfo("f").min


def check(function, arrays, free_axes, ops, opset=23):
    """With fixed sizes, and with `free_axes` free in each input."""
    free = [[None if i in free_axes else n for i, n in enumerate(x.shape)] for x in arrays]
    for shapes in (None, free):
        graph = Frozen(function, *arrays, shapes=shapes)
        model = convert(graph.save(), *graph.flags, "--opset", opset)
        assert {op: model.ops[op] for op in ops} == ops, model.ops
        for results in model.in_each_runtime(*arrays):
            assert_same(results, graph.expected())


def attend(before=lambda s, m: s, after=lambda p, m: p, scale=0.35, axis=-1):
    def function(q, k, v, mask):
        scores = tf.matmul(q, k, transpose_b=True) * scale
        return after(tf.nn.softmax(before(scores, mask), axis), mask) @ v

    return function


def hide(fill):
    return lambda scores, mask: tf.where(mask, scores, fill)


def add(fill):
    return lambda scores, mask: scores + tf.where(mask, 0.0, fill)


def twice_masked(fill, added):
    """The first query sees only the first key, which is padding."""
    causal = np.tril(np.ones((3, 5), bool))
    padding = np.float32([added, added, 0, 0, 0])
    return attend(lambda scores, mask: tf.where(causal, scores + padding, fill))


SPELLINGS = {
    "two masks": twice_masked(-np.inf, LOWEST),
    "two equal masks": twice_masked(LOWEST, LOWEST),
    "no mask": attend(),
    "filled": attend(hide(-1e9)),
    "filled with the lowest": attend(hide(LOWEST)),
    "filled with infinity": attend(hide(-np.inf)),
    "filled where true": attend(lambda scores, mask: tf.where(~mask, -1e12, scores)),
    "zeros afterwards": attend(hide(-1e9), hide(0.0)),
    "added": attend(add(-1e9)),
    "the lowest added": attend(add(LOWEST)),
    "a bias and a mask": attend(lambda scores, mask: hide(-1e9)(floats(4, 1, 1) + scores, mask)),
}
MISSES = {
    "a bias that outweighs the mask": twice_masked(-1e9, -1e12),
    "a weak mask": attend(hide(-3.0)),
    "over the queries": attend(axis=-2),
    "a negative scale": attend(scale=-0.35),
    "another mask afterwards": attend(hide(-1e9), lambda p, mask: tf.where(~mask, p, 0.0)),
    "ones afterwards": attend(hide(-1e9), hide(1.0)),
    "only afterwards": attend(after=hide(0.0)),
    "capped scores": attend(lambda scores, mask: tf.tanh(scores)),
}
MASKS = {"of each query": SEEN, "of keys": SEEN[:, :, 1:2], "of each head": floats(1, 4, 3, 5) > 1}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name, mask):
    check(SPELLINGS[name], [Q, K, V, MASKS[mask]], [0, 2], {"Attention": 1, "Softmax": 0})


@pytest.mark.parametrize("name", MISSES)
def test_near_misses(name):
    check(MISSES[name], [Q, K, V, SEEN], [0, 2], {"Attention": 0})


@pytest.mark.parametrize("opset", [22, 24, 25])
def test_other_opsets(opset):
    check(SPELLINGS["filled"], [Q, K, V, SEEN], [0], {"Attention": int(opset == 24)}, opset)


@pytest.mark.parametrize("single", [[0], [1], [2], [1, 2]], ids=str)
def test_a_batch_of_one_is_broadcast(single):
    arrays = [x[:1] if i in single else x for i, x in enumerate([Q, K, V, SEEN[:1]])]
    check(attend(), arrays, [0], {"Attention": 1})


def test_one_head():
    arrays = [x[:, 0] for x in (Q, K, V, SEEN)]
    check(SPELLINGS["zeros afterwards"], arrays, [0, 1], {"Attention": 1})


@pytest.mark.parametrize(
    ("spread", "tiles"),
    [(lambda x: tf.repeat(x, 2, 1), 0), (lambda x: tf.tile(x, [1, 2, 1, 1]), 2)],
    ids=["neighbours share a head", "in another order"],
)
def test_grouped_heads(spread, tiles):
    def function(q, k, v):
        return attend()(q, spread(k), spread(v), None)

    check(function, [Q, K[:, :2], V[:, :2]], [0], {"Attention": 1, "Tile": tiles})


@pytest.mark.parametrize("is_causal", [False, True])
def test_the_layers_of_keras(is_causal):
    keras.utils.set_random_seed(0)
    bias = "random_normal"
    first = keras.layers.MultiHeadAttention(4, 8, 6, bias_initializer=bias)
    second = keras.layers.GroupQueryAttention(8, 4, 2, bias_initializer=bias)

    @tf.function
    def layers(x, memory, mask):
        x = first(x, x, use_causal_mask=is_causal)
        return second(x, memory, attention_mask=mask)

    arrays = [floats(2, 3, 16), floats(2, 5, 16), SEEN[:, 0]]
    layers(*arrays)
    shapes = [[None, None, 16], [None, None, 16], [None] * 3]
    traced = layers.get_concrete_function(*map(tf.TensorSpec, shapes, ["float32"] * 2 + ["bool"]))
    frozen = convert_variables_to_constants_v2(traced)
    check(frozen, arrays, [0, 1], {"Attention": 2, "Softmax": 0, "Transpose": 0, "Tile": 0})


def rotate(x, axis, halves=lambda a, b: [-b, a], twice=lambda t: [t, t]):
    positions = tf.cast(tf.range(tf.shape(x)[axis]), tf.float32)
    angles = tf.concat(twice(positions[:, None] * np.float32([1, 0.1, 0.01, 0.001])), -1)
    angles = angles[:, None] if axis == 1 else angles
    return x * tf.cos(angles) + tf.concat(halves(x[..., :4], x[..., 4:]), -1) * tf.sin(angles)


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 1),
        ({"halves": lambda a, b: [b, -a]}, 0),
        ({"halves": lambda a, b: [-a, b]}, 0),
        ({"twice": lambda t: [t, t * 2]}, 0),
    ],
    ids=["itself", "the other way round", "not swapped", "other angles"],
)
def test_rotary_embeddings(axis, options, count):
    check(lambda x: rotate(x, axis, **options), [Q], [0, axis], {"RotaryEmbedding": count})


def mean_square(x, axes=-1):
    return tf.reduce_mean(tf.square(x), axes, keepdims=True)


RMS_NORMS = {
    "rsqrt": (lambda x: x * tf.math.rsqrt(mean_square(x) + 1e-3) * floats(8), 1),
    "the gain first": (lambda x: floats(8) * x / tf.sqrt(1e-3 + mean_square(x)), 1),
    "a power": (lambda x: x * (mean_square(x, [2, 3]) + 1e-3) ** -0.5 + floats(8), 1),
    "of another value": (lambda x: x * tf.math.rsqrt(mean_square(x + 1) + 1e-3), 0),
    "over another axis": (lambda x: x * tf.math.rsqrt(mean_square(x, 1) + 1e-3), 0),
    "times the root": (lambda x: x * tf.sqrt(mean_square(x) + 1e-3), 0),
}


@pytest.mark.parametrize("opset", [9, 22, 23, 26])
@pytest.mark.parametrize("name", RMS_NORMS)
def test_rms_norms(name, opset):
    function, count = RMS_NORMS[name]
    check(function, [Q], [0], {"RMSNormalization": count * (opset >= 23)}, opset)
