"""Checking a model writes no file but those that were asked for, and reads only the model's."""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import convert, run
from harness.graphs import Frozen, floats, v1
from tf2onnx_cpp.verification.tf_effects import obstacles

X = floats(2, 3)
SPEC = tf.TensorSpec([2, 3], name="x")


def writes_into(folder, x):
    return [
        tf.io.write_file(f"{folder}/kept", "overwritten"),
        tf.raw_ops.PrintV2(input="appended", output_stream=f"file://{folder}/kept"),
        tf.raw_ops.SaveV2(
            prefix=f"{folder}/saved", tensor_names=["x"], shape_and_slices=[""], tensors=[x]
        ),
        tf.raw_ops.CreateSummaryFileWriter(
            writer=tf.raw_ops.SummaryWriter(shared_name="writer"),
            logdir=f"{folder}/events",
            max_queue=0,
            flush_millis=0,
            filename_suffix="",
        ),
        tf.raw_ops.DebugIdentity(input=x, tensor_name="x:0", debug_urls=[f"file://{folder}/dump"]),
    ]


@pytest.fixture
def folder():
    Path("theirs").mkdir()
    Path("theirs/kept").write_text("kept")
    yield Path("theirs").absolute()
    assert {path.name: path.read_text() for path in Path("theirs").iterdir()} == {"kept": "kept"}


def test_writes_in_a_graph_are_left_out(verify, folder):
    def network(x):
        with tf.control_dependencies(writes_into(folder, x)):
            return tf.tanh(x)

    graph = Frozen(network, X)
    assert verify(graph.save(), *graph.flags, "--verify", "--layers").verdicts == ["match"]


@pytest.mark.parametrize("flags", [[], ["--concrete_function", "serve"]])
def test_writes_in_functions_and_branches_are_left_out(verify, folder, flags):
    module = tf.Module()
    module.gain = tf.Variable(X)

    @tf.function(input_signature=[SPEC])
    def serve(x):
        writes_into(folder, x)
        if x[0, 0] > -100:
            tf.print(x, output_stream=f"file://{folder}/kept")
        return x * module.gain

    module.serve = serve
    tf.saved_model.save(module, "model", serve)
    assert verify("model", *flags, "--verify").verdicts == ["match"]


def test_writes_in_the_init_op_and_the_saver_are_left_out(verify, folder):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [2, 3])
        y = x * v1.Variable(X)
        session.run(v1.global_variables_initializer())
        saver, writes = v1.train.Saver(), tf.group(writes_into(folder, tf.constant(X)))
        restore = session.graph.get_operation_by_name(saver.saver_def.restore_op_name)
        saver.saver_def.restore_op_name = tf.group(restore, writes).name
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder = v1.saved_model.Builder("model")
        builder.add_meta_graph_and_variables(
            session, ["serve"], signatures, main_op=writes, saver=saver
        )
        builder.save()
    assert verify("model", "--verify").verdicts == ["match"]


def test_an_op_that_is_not_known_to_be_harmless_does_not_run(verify, folder):
    def network(x):
        cached = tf.data.Dataset.range(3).cache(f"{folder}/cache")
        with tf.control_dependencies([cached.reduce(np.int64(0), tf.add)]):
            return tf.tanh(x)

    graph = Frozen(network, X)
    result = verify(graph.save(), *graph.flags, "--verify", exit_code=4)
    assert "could reach files" in result.stderr


@pytest.mark.parametrize(
    ("path", "exit_code"), [("inner/number", 0), ("number", 2), ("inner/../number", 2)]
)
def test_only_the_models_folder_is_read(verify, path, exit_code):
    Path("inner").mkdir()
    Path(path).write_text("3")
    model = convert(Frozen(lambda x: x * 3, X).save())
    graph = Frozen(lambda x: x * tf.strings.to_number(tf.io.read_file(f"{Path.cwd()}/{path}")), X)
    source = Path(graph.save()).rename("inner/model.pb")
    verify(source, "--onnx", model.path, exit_code=exit_code)


def test_an_export_that_was_given_a_write_is_refused(verify, folder):
    model = convert(Frozen(tf.tanh, X).save())
    assert run("export", model.path, "--output", "exported.pb").returncode == 0
    with tf.Graph().as_default() as graph:
        writes_into(folder, tf.constant(X))
    with open("exported.pb", "ab") as file:
        file.write(graph.as_graph_def().SerializeToString())
    assert "WriteFile" in verify("exported.pb", "--onnx", model.path, exit_code=4).stderr


def test_no_op_that_converts_is_refused():
    names = [op["name"] for op in json.loads(run("ops", "--json").stdout)["ops"]]
    refused = {op for _, op in obstacles(v1.NodeDef(op=name) for name in names)}
    # These become inputs, and so never run.
    assert {name for name in refused if not re.search("Iterator|Queue", name)} == set()


SPY = """
import json, os, sys

def note(event, arguments):
    if event == "import" and arguments[0].startswith("numpy"):
        json.dump(dict(os.environ), open("environment.json", "w"))
        os._exit(1)

sys.addaudithook(note)
"""


def test_the_runtimes_load_with_their_defaults_and_without_telemetry():
    source = Frozen(tf.tanh, X).save()
    Path("sitecustomize.py").write_text(SPY)
    given = {"PYTHONPATH": ".", "TF_ENABLE_ONEDNN_OPTS": "0", "PATH": os.defpath}
    run("convert", source, "--verify", "--python", sys.executable, env=given)
    seen = json.loads(Path("environment.json").read_text())
    assert (seen["ORT_DISABLE_TELEMETRY"], seen["ENABLE_RUNTIME_UPTIME_TELEMETRY"]) == ("1", "0")
    assert not [name for name in seen if "THREADS" in name or "ONEDNN" in name]
