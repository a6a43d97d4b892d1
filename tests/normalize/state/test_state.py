"""Variables that a run writes."""

import sys
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from harness.advice import advised_flags
from harness.checkpoints import Trained, run_graph_def
from harness.converter import ROOT, assert_same, convert, inspect, refusal, run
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


def test_with_reset_state_every_run_is_the_first():
    function = export(streaming, previous=X * 3, latest=X * 5)
    model = convert("model", "--reset-state")
    assert list(model.inputs) == ["x"]
    assert not Path("converted.onnx.state.npz").exists()
    assert_same(model(X), function(X))
    assert "exclude each other" in refusal(2, "model", "--reset-state", "--expose-state")


def assert_streams(step, state_file, function):
    state = list(np.load(state_file).values())
    for seed in range(4):
        chunk = floats(2, 3, seed=seed)
        y, *state = step(chunk, *state)
        assert_same([y], function(chunk))


@pytest.mark.parametrize("flags", [[], ["--expose-state"]])
def test_state_streams_from_its_first_values(flags):
    function = export(streaming, previous=X * 3, latest=X * 5)
    model = convert("model", *flags)
    assert list(model.inputs) == ["x", "previous", "latest"]
    assert list(model.outputs) == ["output_0", "previous_next", "latest_next"]
    assert inspect("model")["state"][1] == {"input": "latest", "output": "latest_next"}
    assert_streams(model, "converted.onnx.state.npz", function)


def test_the_example_in_the_docs():
    function = export(lambda m, x: {"y": streaming(m, x)}, previous=X * 3, latest=X * 5)
    assert run("convert", "model").returncode == 0
    example = (ROOT / "docs/state.md").read_text().split("```python")[1].split("```")[0]
    names = {"numpy": np, "onnxruntime": onnxruntime, "stream": floats(3, 2, 3)}
    exec(example, names)
    assert_same([names["y"]], [function(chunk) for chunk in names["stream"]][-1])


def test_a_frozen_graph_streams():
    function = export(streaming, previous=X * 3, latest=X * 5)
    assert run("freeze", "model", "--output", "f.pb").returncode == 0
    inputs = ["x:0", *np.load("f.pb.state.npz")]
    outputs = ["output_0:0", "previous_next:0", "latest_next:0"]

    def step(*arrays):
        return run_graph_def("f.pb", outputs, dict(zip(inputs, arrays)))

    assert_streams(step, "f.pb.state.npz", function)


def test_first_values_have_their_inputs_names_types_and_layouts():
    values = {
        "image": floats(1, 4, 5, 2),
        "count": np.int64(-7),
        "flag": np.array([True, False]),
        "half": X.astype(np.float16),
        "wave": (X + 2j).astype(np.complex64),
        "words": np.array(["", "grüße 😀"], object),
        "nothing": np.zeros([0, 2], np.uint8),
    }

    def step(module, x):
        earlier = {name: tf.identity(getattr(module, name)) for name in values}
        for name, value in values.items():
            getattr(module, name).assign(value)
        return {f"old_{name}": value for name, value in earlier.items()}

    export(step, **values)
    model = convert("model", "--inputs-as-nchw", "image")
    state = dict(np.load("converted.onnx.state.npz"))
    assert state["image"].shape == (1, 2, 4, 5)
    assert model.outputs["image_next"] == model.inputs["image"]
    results = model.session.run([f"old_{name}" for name in values], {"x": X, **state})
    values["words"] = np.array([word.encode() for word in values["words"]], object)
    assert_same(results, list(values.values()))


def test_a_cut_inside_a_function_keeps_the_state():
    def step(module, x):
        change = tf.tanh(x - module.previous, name="change")
        module.previous.assign(x)
        return change, tf.raw_ops.IgammaGradA(a=change + 3, x=2.0)

    function = export(step, previous=X * 3)
    (flags,) = [each for each in advised_flags(refusal(4, "model")) if each[0] == "--inputs"][:1]
    assert "previous" in convert("model", *flags).inputs
    inner = "StatefulPartitionedCall/change"
    model = convert("model", "--outputs", inner, "--verify", "--python", sys.executable)
    assert_streams(model, "converted.onnx.state.npz", lambda x: function(x)[:1])
    assert list(convert("model", "--outputs", inner, "--reset-state").inputs) == ["x"]


def test_an_op_that_only_the_next_run_needs():
    def step(module, x):
        y = tf.sin(module.level * x)
        module.level.assign(tf.raw_ops.IgammaGradA(a=y + 3, x=2.0))
        return y

    function = export(step, level=X * 3)
    assert advised_flags(refusal(4, "model"))[-1] == ["--reset-state"]
    assert inspect("model")["convert_command"].endswith(" --reset-state")
    assert_same(convert("model", "--reset-state")(X), function(X))
    assert "--reset-state" not in refusal(4, "model", "--expose-state", "-q")


def test_no_cut_is_advised_that_would_lose_a_write():
    def network(x):
        previous = v1.get_variable("previous", X.shape, use_resource=True)
        change = tf.tanh(x - previous)
        with tf.control_dependencies([change]), tf.control_dependencies([previous.assign(x)]):
            return tf.raw_ops.IgammaGradA(a=change, x=change)

    Trained(network, X)
    assert "--inputs" not in refusal(4, "train", "--outputs", "y", "-q")


@pytest.mark.parametrize("layer", ["LSTM", "GRU"])
def test_a_stateful_keras_export_verifies_on_any_batch_that_tensorflow_takes(layer):
    x = keras.Input(batch_shape=(2, 3, 4), name="x")
    recurrent = getattr(keras.layers, layer)(5, stateful=True, return_sequences=True)
    keras.Model(x, recurrent(x)).export("model", verbose=False)
    assert convert("model", "--verify", "--python", sys.executable).ops[layer] == 1


def test_what_no_output_depends_on_is_exposed_only_on_request():
    def step(module, x):
        module.calls.assign_add(1)
        return x * 2

    export(step, calls=0)
    assert list(convert("model").inputs) == ["x"]
    assert list(convert("model", "--expose-state").inputs) == ["x", "calls"]


def test_the_first_value_may_come_from_the_init_op():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [2, 3])
        total = v1.Variable(
            tf.fill([600, 2, 3], 2.0), collections=["local_variables"], name="total"
        )
        y = total.assign_add(x + tf.zeros([600, 1, 1]))[0]
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y})
        builder = v1.saved_model.Builder("model")
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, main_op=total.initializer
        )
        builder.save()
        session.run(total.initializer)
        model = convert("model")
        assert_streams(model, "converted.onnx.state.npz", lambda a: [session.run(y, {x: a})])


def test_a_write_through_a_second_handle_is_never_lost():
    def network(x):
        total = v1.get_variable("total", [3], use_resource=True)
        twin = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[3], shared_name="total")
        with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=twin, value=x[0])]):
            return x * total.read_value()

    Trained(network, X)
    assert "one variable by their shared_name" in refusal(4, "train", "--outputs", "y")


def test_a_write_in_a_branch_is_state():
    def step(module, x):
        y = x + module.level
        if x[0, 0] > -100:
            module.level.assign(y)
        return y

    function = export(step, level=X * 2)
    assert_streams(convert("model"), "converted.onnx.state.npz", function)


@pytest.mark.parametrize("resource", [False, True])
def test_tensorflow_1_orders_by_control_edges(resource):
    def network(x):
        total = v1.get_variable("total", [3])
        v1.assign(total, tf.zeros([3]), name="never_run")
        with tf.control_dependencies([v1.assign_add(total, tf.reduce_sum(x, 0))]):
            return x * total.read_value()

    trained = Trained(network, X, resource=resource)
    first, second = trained.expected(runs=2)
    assert_same(convert("train", "--outputs", "y", "--reset-state")(X), [first])
    model = convert("train", "--outputs", "y")
    start = np.load("converted.onnx.state.npz")["total"]
    assert_same(model(X, model(X, start)[1])[:1], [second])


PARTIAL_WRITES = {
    "slice": lambda v, x: v[1:, ::-2].assign(x[:1, :2]),
    "rows": lambda v, x: v.scatter_update(tf.IndexedSlices(x[:1], [1])),
    "repeated rows": lambda v, x: v.scatter_sub(tf.IndexedSlices(x, [0, 0])),
    "one number": lambda v, x: v.scatter_max(tf.IndexedSlices(x[0, 0], [0, 1])),
    "scaled rows": lambda v, x: v.scatter_mul(tf.IndexedSlices(x, [1, 1])),
    "divided rows": lambda v, x: v.scatter_div(tf.IndexedSlices(x[0, 0], [0, 0])),
    "elements": lambda v, x: v.scatter_nd_add([[1, 2], [1, 2], [0, 0]], x[0]),
}


@pytest.mark.parametrize("write", PARTIAL_WRITES)
def test_partial_writes_are_honoured_and_freeze(write):
    def step(module, x):
        PARTIAL_WRITES[write](module.rows, x)
        return module.rows + x

    expected = export(step, rows=X * -2)(X)
    model = convert("model", "--reset-state", "--output_frozen_graph", "frozen.pb")
    assert_same(model(X), expected)
    assert_same(run_graph_def("frozen.pb", ["output_0:0"], {"x:0": X}), expected)


@pytest.mark.parametrize("resource", [False, True])
def test_an_optimizer_step_is_refused_where_this_run_or_the_next_sees_it(resource):
    def network(x):
        gain = v1.get_variable("gain", [3])
        before = x * gain.read_value() + 0
        with tf.control_dependencies([v1.train.MomentumOptimizer(0.5, 0.9).minimize(before)]):
            tf.multiply(x, gain.read_value(), name="after")
            return tf.identity(before)

    trained = Trained(network, X, resource=resource)
    assert "write to the variable gain" in refusal(4, "train", "--outputs", "after")
    assert "--reset-state" in refusal(4, "train", "--outputs", "y")
    model = convert("train", "--outputs", "y", "--reset-state")
    assert_same(model(X), trained.expected("add:0"))


def test_inference_mode_leaves_a_running_average_alone():
    def step(module, x):
        mean = tf.reduce_mean(x, 0)
        module.level.assign(0.9 * module.level + 0.1 * mean)
        return mean + 2 * module.level

    function = export(step, level=floats(3))
    assert "batch norm" not in convert("model").messages
    model = convert("model", "--inference-mode", "--batch", 2)
    assert_same(model(X, floats(3))[:1], function(X))
