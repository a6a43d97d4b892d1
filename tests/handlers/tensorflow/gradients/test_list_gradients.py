"""Gradients through loops that read and write lists, as recurrent layers do."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import floats
from harness.op_cases import case, cases_test

raw = tf.raw_ops


def sums_of_lists(x):
    full = raw.TensorListFromTensor(tensor=x, element_shape=[-1])
    blank = raw.TensorListReserve(
        element_shape=[-1], num_elements=tf.shape(x)[0], element_dtype=x.dtype
    )
    one = raw.TensorListSetItem(input_handle=blank, index=1, item=x[0])
    two = raw.TensorListSetItem(input_handle=one, index=2, item=x[1])
    lists = [raw.ZerosLike(x=each) for each in (full, two)]
    lists += [raw.AddN(inputs=terms) for terms in ([one, one], [one, two, full], [full, two, full])]
    return [
        raw.TensorListStack(input_handle=each, element_shape=[-1], element_dtype=x.dtype)
        for each in lists
    ]


test_sums_of_lists = cases_test([case("sums of lists", sums_of_lists, floats(4, 3))])


@pytest.mark.parametrize("steps", [5, None])
def test_the_heat_map_of_recurrent_layers(steps):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    module = tf.Module()
    module.network = keras.Sequential(
        [
            keras.Input([steps, 3]),
            layers.Masking(),
            layers.GRU(3, return_sequences=True, go_backwards=True),
            layers.LSTM(2),
        ]
    )

    @tf.function(input_signature=[tf.TensorSpec([None, steps, 3])])
    def heat_map(x):
        return tf.gradients(module.network(x), x)[0]

    tf.saved_model.save(module, "model", heat_map)
    x = floats(2, 5, 3) * np.float32([1, 0, 1, 1, 0])[:, None]
    for results in convert("model").in_each_runtime(x):
        assert_same(results, [heat_map(x).numpy()])
