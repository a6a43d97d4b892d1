"""TensorFlow runs XLA's ops in a compiled function, and one by one for --layers."""

import pytest
import tensorflow as tf
from harness.xla import on_scalars
from tensorflow.compiler.tf2xla.python import xla


def fill_and_sum(x):
    specs = tf.TensorSpec([4]), tf.TensorSpec([], tf.int32)
    goes_on = tf.function(lambda _, i: i < 3, autograph=False)
    step = tf.function(
        lambda y, i: (xla.dynamic_update_slice(y, y[:1] * 2, [i + 1]), i + 1), autograph=False
    )
    y, _ = xla.while_loop([x, 0], *(f.get_concrete_function(*specs) for f in (goes_on, step)))
    return {"y": xla.reduce(tf.ensure_shape(y, [4]) + x, 0.0, [0], on_scalars(tf.add))}


@pytest.mark.parametrize("flags", [[], ["--layers"]])
def test_a_compiled_function(verify, flags):
    module = tf.Module()
    module.serve = tf.function(
        fill_and_sum, [tf.TensorSpec([4], name="x")], autograph=False, jit_compile=True
    )
    tf.saved_model.save(module, "model", module.serve)
    assert verify("model", "--verify", *flags).verdicts == ["match"]
