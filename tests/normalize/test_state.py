"""Variables that a run writes."""

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.converter import assert_same, convert, refusal
from harness.graphs import floats, v1

X = floats(2, 3)


def export(step, **variables):
    module = tf.Module()
    for name, value in variables.items():
        setattr(module, name, tf.Variable(value, name=name))
    function = tf.function(lambda x: step(module, x)).get_concrete_function(tf.TensorSpec(X.shape))
    tf.saved_model.save(module, "model", function)
    return lambda x: [y.numpy() for y in tf.nest.flatten(function(tf.constant(x)))]


def test_a_write_that_a_later_read_sees_is_honoured():
    def step(module, x):
        module.scratch.assign(x * 2)
        doubled = module.scratch + 0
        tf.function(lambda: module.scratch.assign_add(x))()
        module.scratch.assign_sub(module.gain * x)
        return doubled, module.scratch + 0

    function = export(step, scratch=floats(2, 3, seed=1), gain=floats(3))
    model = convert("model")
    assert "warning" not in model.messages
    assert_same(model(X), function(X))


def streaming(module, x):
    y = x + module.previous
    module.previous.assign(module.latest * 0.5)
    module.latest.assign(y)
    return y


def test_a_write_for_the_next_call_is_dropped_with_a_warning():
    function = export(streaming, previous=X * 3, latest=X * 5)
    model = convert("model")
    assert "warning: each run changes the variables previous, latest" in model.messages
    assert_same(model(X), function(X))


def test_exposed_state_streams():
    function = export(streaming, previous=X * 3, latest=X * 5)
    model = convert("model", "--expose-state")
    assert list(model.inputs) == ["x", "previous", "latest"]
    assert list(model.outputs) == ["output_0", "previous_next", "latest_next"]
    state = [X * 3, X * 5]
    for seed in range(4):
        chunk = floats(2, 3, seed=seed)
        y, *state = model(chunk, *state)
        assert_same([y], function(chunk))


@pytest.mark.parametrize("resource", [False, True])
def test_tensorflow_1_orders_by_control_edges(resource):
    def network(x):
        total = v1.get_variable("total", [3])
        v1.assign(total, tf.zeros([3]), name="never_run")
        with tf.control_dependencies([v1.assign_add(total, tf.reduce_sum(x, 0))]):
            return x * total.read_value()

    trained = Trained(network, X, resource=resource)
    first, second = trained.expected(runs=2)
    assert_same(convert("train", "--outputs", "y")(X), [first])
    start = tf.train.load_variable("train", "total")
    model = convert("train", "--outputs", "y", "--expose-state")
    assert_same(model(X, model(X, start)[1])[:1], [second])


def scatter(module, x):
    module.rows.scatter_update(tf.IndexedSlices(x[:1], [0]))


def loop(module, x):
    for _ in tf.range(tf.cast(x[0, 0], tf.int32)):
        module.rows.assign_add(x)


@pytest.mark.parametrize("write", [scatter, loop])
def test_a_write_that_cannot_be_followed_is_never_lost(write):
    def step(module, x):
        write(module, x)
        return module.rows + x

    export(step, rows=np.zeros_like(X))
    assert "not supported" in refusal(4, "model")
