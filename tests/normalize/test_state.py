"""Variables that a run writes."""

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import Trained, run_graph_def
from harness.converter import assert_same, convert, refusal, run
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


PARTIAL_WRITES = {
    "slice": lambda v, x: v[1:, ::-2].assign(x[:1, :2]),
    "rows": lambda v, x: v.scatter_update(tf.IndexedSlices(x[:1], [1])),
    "repeated rows": lambda v, x: v.scatter_sub(tf.IndexedSlices(x, [0, 0])),
    "one number": lambda v, x: v.scatter_max(tf.IndexedSlices(x[0, 0], [0, 1])),
    "elements": lambda v, x: v.scatter_nd_add([[1, 2], [1, 2], [0, 0]], x[0]),
}


@pytest.mark.parametrize("write", PARTIAL_WRITES)
def test_partial_writes_are_honoured_and_freeze(write):
    def step(module, x):
        PARTIAL_WRITES[write](module.rows, x)
        return module.rows + x

    expected = export(step, rows=X * -2)(X)
    assert_same(convert("model", "--output_frozen_graph", "frozen.pb")(X), expected)
    assert_same(run_graph_def("frozen.pb", ["output_0:0"], {"x:0": X}), expected)


def test_a_write_inside_a_loop_is_never_lost():
    def step(module, x):
        for _ in tf.range(tf.cast(x[0, 0], tf.int32)):
            module.rows.assign_add(x)
        return module.rows + x

    export(step, rows=np.zeros_like(X))
    assert "changes it in a loop or a branch" in refusal(4, "model")
    assert "stays a variable" in run("freeze", "model").stderr
    (result,) = run_graph_def("model.frozen.pb", ["output_0:0"], {"x:0": np.full_like(X, 2)})
    assert_same([result], [np.full_like(X, 6)])


@pytest.mark.parametrize("resource", [False, True])
def test_an_optimizer_step_is_refused_only_where_it_is_seen(resource):
    def network(x):
        gain = v1.get_variable("gain", [3])
        before = x * gain.read_value() + 0
        with tf.control_dependencies([v1.train.MomentumOptimizer(0.5, 0.9).minimize(before)]):
            tf.multiply(x, gain.read_value(), name="after")
            return tf.identity(before)

    trained = Trained(network, X, resource=resource)
    assert "write to the variable gain" in refusal(4, "train", "--outputs", "after")
    model = convert("train", "--outputs", "y")
    assert "each run changes" in model.messages
    assert_same(model(X), trained.expected("add:0"))


def test_inference_mode_leaves_a_running_average_alone():
    def step(module, x):
        mean = tf.reduce_mean(x, 0)
        module.level.assign(0.9 * module.level + 0.1 * mean)
        return mean + 2 * module.level

    function = export(step, level=floats(3))
    assert "batch norm" not in convert("model").messages
    model = convert("model", "--inference-mode", "--expose-state", "--batch", 2)
    assert_same(model(X, floats(3))[:1], function(X))
