"""What a function means to the Keras that wrote it, and the functions that are refused."""

import importlib
import json
import pkgutil
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal, run
from harness.keras_cases import keras_of, save
from keras import ops


def written_by(version, function, array, **record):
    """A file of one call, as that version wrote it. `record` replaces its config or its kwargs."""
    x = keras.Input(batch_shape=array.shape, dtype=array.dtype.name)
    with zipfile.ZipFile(save(keras.Model(x, function(x)), "new.keras")) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    model = json.loads(members["config.json"])
    node = model["config"]["layers"][-1]
    node["config"] = {"name": node["name"], **record.get("config", node["config"])}
    node["inbound_nodes"][0]["kwargs"].update(record.get("kwargs", {}))
    members["config.json"] = json.dumps(model)
    members["metadata.json"] = json.dumps({"keras_version": version})
    with zipfile.ZipFile("old.keras", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "old.keras"


@pytest.mark.parametrize(
    ("version", "function", "array", "record", "expected"),
    [
        ("3.15.0", ops.sqrt, np.int64([4, 9]), {}, np.float32([2, 3])),
        ("3.15.0", lambda x: x // 0.1, np.float32([1]), {}, np.float32([10])),
        ("3.15.0", lambda x: x + np.int32([1]), np.uint32([2]), {}, np.int64([3])),
        ("3.8.0", lambda x: ops.argmax(x, 1), np.float32([[-0.0, 0]]), {}, np.int32([0])),
        (
            "3.0.5",
            lambda x: ops.einsum("ba", x),
            np.float32([[1, 2]]),
            {},
            np.float32([[1], [2]]),
        ),
        (
            "3.10.0",
            ops.ones_like,
            np.float32([5]),
            {"config": {}, "kwargs": {"dtype": "int32"}},
            np.int32([1]),
        ),
        (
            "3.10.0",
            lambda x: ops.threshold(x, 0.0, 0.0),
            np.float32([1, 3]),
            {"config": {"threshold_value": 2, "value": 7}},
            np.float32([7, 3]),
        ),
    ],
)
def test_a_call_means_what_it_meant_to_its_version(version, function, array, record, expected):
    assert_same(convert(written_by(version, function, array, **record))(array), [expected])


@pytest.mark.parametrize(
    ("version", "function", "record", "reason"),
    [
        ("3.16.0", ops.sum, {"config": {"where": True}}, "its setting 'where' is unknown"),
        (
            "3.16.0",
            lambda x: ops.eig(x[..., None] * x[:, None])[0],
            {},
            "only symmetric matrices are decomposed",
        ),
        ("3.15.0", lambda x: ops.rot90(x, 2), {}, "scramble a plane that is not square"),
    ],
)
def test_a_refused_call_says_why(version, function, record, reason):
    assert reason in refusal(
        4, written_by(version, function, np.ones((3, 2), np.float32), **record)
    )


def test_keras_2_saves_no_operands_of_einsum():
    keras2 = keras_of(2)
    x = keras2.Input((2, 3))
    path = save(keras2.Model(x, tf.einsum("bij,bkj->bik", x, x)), "model.h5")
    assert "leaves its operands out of the file" in refusal(4, path)


def test_each_operation_of_keras_is_supported_or_refused():
    names = [f"ops.{found.name}" for found in pkgutil.iter_modules(keras.src.ops.__path__)]
    classes = set()
    for name in [*names, "activations.activations"]:
        if not name.endswith("_test"):
            module = importlib.import_module(f"keras.src.{name}")
            classes |= {
                f"ops.{member.__name__}"
                for member in vars(module).values()
                if isinstance(member, type) and issubclass(member, keras.Operation)
            }
    bases = (
        "ElementwiseBinaryOperation ElementwiseUnaryOperation Function Operation SegmentReduction"
    )
    listed = json.loads(run("ops", "--from", "keras", "--json").stdout)
    known = {entry["name"] for entry in listed["ops"] + listed["refused"]}
    assert "ops.Add" in classes
    assert classes - known == {f"ops.{base}" for base in bases.split()}
