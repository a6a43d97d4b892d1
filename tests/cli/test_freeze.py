from pathlib import Path

import pytest
import tensorflow as tf
from harness.checkpoints import Trained, run_graph_def
from harness.converter import assert_same, convert, inspect, run
from harness.graphs import floats, ints, v1

X = floats(2, 3)


def network(x):
    rows = tf.gather(v1.get_variable("table", [4, 3]), ints([3, 0]))
    product = tf.matmul(x + rows, v1.get_variable("kernel", [3, 600]), name="product")
    return tf.math.lgamma(tf.abs(product))


@pytest.mark.parametrize("resource", [False, True])
def test_tensorflow_runs_the_frozen_graph_whatever_its_ops(resource):
    trained = Trained(network, X, resource=resource)
    result = run("freeze", "--checkpoint", "train", "--outputs", "y", "--output", "frozen.pb")
    assert result.returncode == 0, result.stderr
    assert_same(run_graph_def("frozen.pb", ["y:0"], {"x:0": X}), trained.expected())
    found = inspect("frozen.pb")
    assert found["variable_count"] == 0
    assert "SaveV2" not in found["op_counts"]


def test_convert_can_write_it_too():
    trained = Trained(network, X)
    model = convert(
        "train", "--inputs", "add", "--outputs", "product", "--output_frozen_graph", "f.pb"
    )
    expected = trained.expected("product:0", add=X)
    assert_same(model(X), expected)
    assert_same(run_graph_def("f.pb", ["product:0"], {"add:0": X}), expected)


@pytest.mark.parametrize("flags", [[], ["--concrete_function", "serve"]])
def test_a_saved_model_keeps_its_keys_and_its_loops(flags):
    module = tf.Module()
    module.gain = tf.Variable(floats(3))
    module.shift = tf.Variable(floats(3, seed=1))

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def serve(x):
        y = x
        for _ in tf.range(tf.shape(x)[0]):
            y = y * module.gain + module.shift
        return {"looped": y, "plain": x + module.gain}

    module.serve = serve
    tf.saved_model.save(module, "model", serve)
    assert run("freeze", "model", *flags).returncode == 0
    results = run_graph_def("model.frozen.pb", ["looped:0", "plain:0"], {"x:0": X})
    assert_same(results, list(serve(X).values()))


def test_checks_and_metrics_do_not_keep_their_inputs_alive():
    def checked(x):
        doubled = tf.add(x, x, name="doubled")
        with tf.control_dependencies([v1.metrics.mean(x)[1], v1.assert_less(x, 99.0)]):
            return doubled * v1.get_variable("gain", [3]).initialized_value()

    trained = Trained(checked, X, resource=False)
    result = run("freeze", "train", "--inputs", "doubled", "--outputs", "y", "--output", "f.pb")
    assert result.returncode == 0, result.stderr
    gain = tf.train.load_variable(trained.prefix, "gain")
    assert_same(run_graph_def("f.pb", ["y:0"], {"doubled:0": X}), [X * gain])


def test_nothing_is_written_without_the_values():
    Trained(network, X)
    Path("train/model.ckpt.index").unlink()
    result = run("freeze", "train")
    assert result.returncode == 3
    assert "model.ckpt.index is missing" in result.stderr
    assert not Path("train.frozen.pb").exists()
