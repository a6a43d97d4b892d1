import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert


@pytest.mark.parametrize("counter", [5, -300])
def test_a_generator_goes_on_from_run_to_run(counter):
    module = tf.Module()
    module.generator = tf.random.Generator.from_state([counter, 7, 11], "philox")

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def noisy(x):
        return {"y": x + module.generator.normal(tf.shape(x)) * module.generator.uniform([])}

    tf.saved_model.save(module, "model", noisy)
    model = convert("model")
    x, state = np.zeros(5, np.float32), module.generator.state.numpy()
    for _ in range(2):
        y, state = model(x, state)
        assert_same([y, state], [noisy(x)["y"].numpy(), module.generator.state.numpy()])
