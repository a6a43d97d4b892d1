"""A Keras 3 model that tf.saved_model.save wrote, whose Saver restores other variables."""

import sys

import keras
import tensorflow as tf
from harness.converter import convert


def test_variables_that_the_saver_leaves_out_are_restored():
    keras.utils.set_random_seed(0)
    module = tf.Module()
    module.network = keras.Sequential([keras.Input([3]), keras.layers.Dense(2)])
    serve = tf.function(lambda x: module.network(x), input_signature=[tf.TensorSpec([None, 3])])
    tf.saved_model.save(module, "model", serve)
    model = convert("model", "--verify", "--python", sys.executable)
    assert "the model's Saver leaves variables out" in model.messages
