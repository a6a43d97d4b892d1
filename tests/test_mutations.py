"""A short seeded run of tools/mutate, over a model in each format."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.converter import BINARY
from harness.graphs import Frozen, floats, v1
from harness.keras_cases import save
from loader.keras.containers import two_layers, varied
from loader.tfjs.tfjs_files import TfjsModel, write_layers_model
from mutation.cases import find_cases
from mutation.trials import Campaign

from loader.tfjs import tfjs_files
from loader.tflite import samples


def network(x):
    y = tf.nn.conv2d(x, v1.get_variable("filter", [2, 2, 2, 3]), 1, "SAME")
    y = tf.nn.max_pool2d(tf.nn.relu(y + v1.get_variable("bias", [3])), 2, 2, "VALID")
    return tf.nn.softmax(tf.reshape(y, [-1, 12]) @ v1.get_variable("weights", [12, 2]))


def shuffled(x):
    left, right = tf.split(tf.pad(x, [[0, 0], [1, 1]]), 2, axis=1)
    return tf.transpose(tf.concat([tf.tile(left, [1, 2]), right[:, ::-1]], 1))


class Recurrence(tf.Module):
    def __init__(self):
        self.weights = tf.Variable(floats(3, 3))

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def __call__(self, x):
        states = tf.scan(lambda state, row: tf.tanh(tf.linalg.matvec(self.weights, state) + row), x)
        return tf.cond(tf.reduce_sum(x) > 0, lambda: states, lambda: -states)


def describe(folder, *args):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "case.json").write_text(json.dumps({"args": args}))


def write_checkpoint():
    describe("cases/checkpoint", "--checkpoint", "model.meta", "--outputs", "y")
    Trained(network, floats(1, 4, 4, 2), "cases/checkpoint/model")


def assert_no_findings():
    campaign = Campaign(Path(BINARY), find_cases(Path("cases")), 0, Path("findings"), patience=120)
    endings, findings = zip(*map(campaign.run, range(300)))
    assert not any(findings), list(filter(None, findings))
    assert {"exit 0", "exit 3", "exit 4"} <= set(endings)


def test_no_mutation_ends_badly():
    write_checkpoint()
    describe("cases/saved", "--saved-model", "model")
    tf.saved_model.save(Recurrence(), "cases/saved/model")
    Frozen(shuffled, np.zeros([2, 4], np.float32)).save("cases/frozen.pb")
    assert_no_findings()


def test_no_mutation_of_a_tflite_or_tfjs_model_ends_badly():
    for name, model in {
        "loop": TfjsModel(tfjs_files.loop),
        "tables": tfjs_files.tables(True),
    }.items():
        describe(f"cases/{name}", "--tfjs", "model.json")
        model.save(f"cases/{name}", shard_size=20)
    for make in samples.int4_weights, samples.sparse_blocks, samples.recurrent, samples.table:
        make().save(f"cases/{make.__name__}.tflite")
    samples.accumulator_in_loop(passes_handle=True).save("cases/loop.tflite")
    assert_no_findings()


def test_no_mutation_of_a_keras_model_ends_badly():
    describe("cases/layers", "--tfjs", "model.json")
    write_layers_model(two_layers(2), folder="cases/layers")
    save(varied(3), "cases/model.keras")
    save(varied(2), "cases/model.h5")
    assert_no_findings()


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("exit 1", "exit 1"),
        ("kill -TERM $$", "SIGTERM"),
        ("cat model.data* model.index > written", "damaged weights"),
    ],
)
def test_faulty_converter_is_found_out(script, fault):
    write_checkpoint()
    converter = Path("converter").resolve()
    converter.write_text(f"#!/bin/sh\n{script}\n")
    converter.chmod(0o755)
    campaign = Campaign(converter, find_cases(Path("cases")), 0, Path("findings"), patience=120)
    findings = [finding for _, finding in map(campaign.run, range(30)) if finding]
    assert findings and all(fault in finding for finding in findings)
    assert len(list(Path("findings").glob("*/command"))) == len(findings)
