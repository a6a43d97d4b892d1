from collections import Counter

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.fusions import converted
from harness.graphs import floats

SIZES = dict(zip("abcde.", [2, 3, 4, 5, 6, 2]))


def operands(equation):
    terms = equation.replace("...", ".").split("->")[0].split(",")
    return [floats(*map(SIZES.get, term), seed=i) for i, term in enumerate(terms)]


def einsum(equation):
    return lambda *inputs: tf.raw_ops.Einsum(inputs=inputs, equation=equation)


@pytest.mark.parametrize(
    ("equation", "transposes", "reshapes"),
    [
        ("abc,cd->abd", 0, 0),
        ("...c,dc->...d", 0, 0),
        ("abc,cde->abde", 0, 1),
        ("abcd,cde->abe", 0, 1),
        ("abcd,edc->abe", 0, 1),
        ("abc,cd->adb", 1, 0),
        ("abc,c->ab", 0, 1),
    ],
)
def test_einsum_with_weights(equation, transposes, reshapes):
    x, weights = operands(equation)
    free = [0] if "." in equation else [0, 1]
    model = converted(
        lambda x: einsum(equation)(x, weights), x, opset=15, free=free, also=[[x[:0]]]
    )
    assert model.ops == Counter(MatMul=1, Transpose=transposes, Reshape=reshapes)


@pytest.mark.parametrize("equation", ["abc,cde->abde", "abcd,cde->abe"])
def test_einsum_before_opset_12(equation):
    x, weights = operands(equation)
    model = converted(lambda x: einsum(equation)(x, weights), x, opset=7, free=[0, 1])
    assert model.ops == {"MatMul": 1, "Reshape": 1}


@pytest.mark.parametrize(
    ("equation", "transposes"),
    [
        ("abc,acd->abd", 0),
        ("acd,abc->abd", 0),
        ("...bc,...dc->...bd", 1),
        ("aecd,abcd->acbe", 2),
        ("acbe,aecd->abcd", 2),
        ("abcd,ade->abce", 0),
        ("ab,ab->a", 0),
        ("a,a->", 0),
    ],
)
def test_einsum_of_two_inputs(equation, transposes):
    ops = converted(einsum(equation), *operands(equation), opset=15).ops
    assert (ops["Einsum"], ops["MatMul"], ops["Transpose"]) == (0, 1, transposes)
    converted(einsum(equation), *operands(equation), opset=15, free=range(4))


@pytest.mark.parametrize("equation", ["ab,cd->abcd", "abc,cd->ad", "aab,bc->ac", "ab,ab->ab"])
def test_einsum_that_is_no_matrix_product(equation):
    assert converted(einsum(equation), *operands(equation), opset=15).ops == {"Einsum": 1}


def test_einsum_broadcasts_its_ellipsis():
    arrays = floats(1, 3, 4), floats(2, 4, 5)
    assert converted(einsum("...bc,...cd->...bd"), *arrays, opset=15).ops == {"MatMul": 1}


@pytest.mark.parametrize("library", [keras, tf_keras])
def test_attention(library):
    x = floats(2, 5, 8)
    layer = library.layers.MultiHeadAttention(2, 4, bias_initializer="random_normal")
    layer(x, x)
    also = [[floats(3, 1, 8)]]
    ops = converted(lambda x: layer(x, x), x, opset=15, free=[0, 1], also=also).ops
    assert (ops["MatMul"], ops["Transpose"], ops["Reshape"], ops["Shape"]) == (6, 4, 4, 0)


@pytest.mark.parametrize("free", [(), (0, 1)])
@pytest.mark.parametrize("library", [keras, tf_keras])
def test_dense_on_sequences(library, free):
    x = floats(2, 5, 8)
    layer = library.layers.Dense(3, bias_initializer="random_normal")
    layer(x)
    also = [[x[:0]], [x[:, :0]]] if free else []
    assert converted(layer, x, opset=15, free=free, also=also).ops == {"MatMul": 1, "Add": 1}


def test_product_that_is_regrouped():
    def function(x):
        rows = tf.reshape(x, [-1, 4]) @ floats(4, 6)
        return tf.reshape(rows + floats(6, 6), [2, 3, 6]), tf.reshape(rows * 2, [3, 3, 4])

    converted(function, floats(2, 3, 4), opset=15)


def test_sizes_are_read_once():
    def function(x):
        for _ in range(3):
            sizes = tf.shape(x)
            x = tf.tanh(x) + tf.reshape(tf.sin(tf.reshape(x, [-1])), [sizes[0], sizes[1], 4])
            x += tf.fill([sizes[0], sizes[1], 1], 2.0)
        return tf.reshape(x, [tf.shape(x)[0], -1, 2])

    ops = converted(function, floats(2, 3, 4), opset=15, free=[0, 1], also=[[floats(1, 5, 4)]]).ops
    assert (ops["Shape"], ops["Cast"]) == (1, 0)


def test_equal_weights_are_stored_once():
    weights = floats(40, 40) / 6
    nearly = weights.copy()
    nearly[-1, -1] += 1
    model = converted(lambda x: x @ weights @ weights.copy() @ nearly, floats(2, 40), opset=15)
    assert sum(np.prod(tensor.dims) == 1600 for tensor in model.proto.graph.initializer) == 2


@pytest.mark.parametrize(("change", "copies"), [(0, 1), (1, 2)])
@pytest.mark.parametrize("batch", [(), (1,)])
def test_tied_embeddings_are_stored_once(batch, change, copies):
    table = floats(50, 40)
    output_weights = table.reshape(*batch, 50, 40).copy()
    output_weights[..., -1, -1] += change

    def function(tokens):
        return tf.matmul(tf.tanh(tf.gather(table, tokens)), output_weights, transpose_b=True)

    model = converted(function, np.int32([[3, 49]]), opset=15, free=[0, 1])
    assert sum(np.prod(tensor.dims) == 2000 for tensor in model.proto.graph.initializer) == copies
