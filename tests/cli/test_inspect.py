import shlex

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import Model, inspect, run
from harness.graphs import Frozen, floats, save, v1

X = floats(2, 3)


@pytest.fixture
def rounded():
    def network(x):
        dense = tf.matmul(x, floats(3, 4), name="layer/dense")
        with tf.control_dependencies([dense]):
            return tf.round(dense)

    return Frozen(network, X, shapes=[[None, 3]]).save("my model.pb")


def test_json(rounded):
    assert inspect(rounded) == {
        "format_version": 1,
        "path": "my model.pb",
        "format": "GraphDef",
        "inputs": [{"name": "x0:0", "dtype": "float32", "shape": [-1, 3]}],
        "outputs": [{"name": "y0:0", "dtype": "float32", "shape": [-1, 4]}],
        "state": [],
        "node_count": 5,
        "parameter_count": 12,
        "variable_count": 0,
        "variable_parameter_count": 0,
        "control_edge_count": 0,
        "op_counts": {"Const": 1, "Identity": 1, "MatMul": 1, "Placeholder": 1, "Round": 1},
        "unsupported_ops": [],
        "lowest_opset": 11,
        "problem": None,
        "convert_command": (
            "tf2onnx-cpp convert --graphdef 'my model.pb' --inputs x0:0 --outputs y0:0"
        ),
        "nodes": [],
        "tag_sets": [],
        "signatures": [],
        "signature": None,
        "concrete_functions": [],
        "variables": [],
        "warnings": [],
        "quantization": None,
        "quantized_ports": [],
        "gpu": None,
        "metadata": {},
        "appended_files": [],
        "bundled_models": [],
        "bundle_model": None,
    }


def test_the_printed_command_works(rounded):
    text = run("inspect", rounded, "--inputs", "x0[5,3]").stdout
    assert "output    y0:0  float32[5,4]" in text
    assert run(*shlex.split(text.splitlines()[-1])[1:]).returncode == 0
    assert Model("my model.onnx").outputs == {"y0:0": [5, 4]}


@pytest.mark.parametrize("pattern", ["matmul", "layer/*se"])
def test_nodes_are_listed_by_name_or_op(rounded, pattern):
    listed = run("inspect", rounded, "--nodes", pattern).stdout
    assert listed == "layer/dense = MatMul(x0:0, layer/dense/b:0) -> float32[-1,4]\n"


def test_a_model_that_cannot_be_converted():
    def network(x):
        with tf.control_dependencies([v1.no_op()]):
            x = x @ v1.get_variable("w", [3, 4])
        return x, tf.numpy_function(np.sort, [x], tf.float32, name="sort")

    found = inspect(Frozen(network, X).save())
    assert found["outputs"][0] == {"name": "y0:0", "dtype": "float32", "shape": [2, 4]}
    assert found["unsupported_ops"] == [
        {"op": "PyFunc", "count": 1, "node": "sort", "reason": "not supported"}
    ]
    assert (found["variable_count"], found["variable_parameter_count"]) == (1, 12)
    assert found["control_edge_count"] > 0
    assert found["lowest_opset"] is None
    assert "--checkpoint" in found["problem"]


def test_names_cannot_drive_the_terminal():
    graph_def = Frozen(tf.negative, X).graph.as_graph_def()
    graph_def.node[-1].name = "y\x1b[2J"
    assert "y\\x1b[2J:0" in run("inspect", save(graph_def)).stdout
