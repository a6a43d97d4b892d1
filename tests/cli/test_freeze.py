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
    model = convert("train", "--inputs", "add", "--outputs", "product", "--output_frozen_graph", "f.pb")
    expected = trained.expected("product:0", add=X)
    assert_same(model(X), expected)
    assert_same(run_graph_def("f.pb", ["product:0"], {"add:0": X}), expected)


def test_a_saved_model_keeps_its_keys_and_its_loops():
    module = tf.Module()
    module.gain = tf.Variable(floats(3))

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def serve(x):
        y = x
        for _ in tf.range(tf.shape(x)[0]):
            y = y * module.gain
        return {"looped": y, "plain": x + module.gain}

    tf.saved_model.save(module, "model", serve)
    assert run("freeze", "model").returncode == 0
    results = run_graph_def("model.frozen.pb", ["looped:0", "plain:0"], {"x:0": X})
    assert_same(results, list(serve(X).values()))


def test_nothing_is_written_without_the_values():
    Trained(network, X)
    Path("train/model.ckpt.index").unlink()
    result = run("freeze", "train")
    assert result.returncode == 3
    assert "model.ckpt.index is missing" in result.stderr
    assert not Path("train.frozen.pb").exists()
