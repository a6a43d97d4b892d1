import os
import shutil
import zipfile
from pathlib import Path

import onnx
import tensorflow as tf
from harness.converter import Model, assert_same, convert, run
from harness.graphs import Frozen, floats

X = floats(2, 45)


def network(seed):
    def function(x):
        y = tf.tanh(x @ floats(45, 45, seed=seed))
        return tf.map_fn(lambda row: tf.sin(row[None] @ floats(45, 31, seed=seed)), y)

    return Frozen(function, X)


def data_files():
    return sorted(path.name for path in Path().glob("*.data"))


def test_weights_go_beside_the_model_and_are_aligned():
    graph = network(0)
    model = convert(graph.save(), "--external-data")
    assert_same(model(X), graph.expected())
    onnx.checker.check_model(model.path, full_check=True)
    stored = onnx.load(model.path, load_external_data=False).graph.initializer
    places = [{e.key: e.value for e in weight.external_data} for weight in stored]
    assert [(p["location"], p["offset"]) for p in places if p] == [
        (*data_files(), "0"),
        (*data_files(), "8192"),
    ]


def test_a_replaced_model_takes_only_its_own_weights_with_it():
    convert(network(0).save(), "--external-data")
    first = data_files()
    convert("model.pb", "--external-data")
    assert data_files() == first

    graph = network(1)
    bystander = Path("converted.onnx.0123abcd.data")
    bystander.write_text("another model's")
    assert_same(convert(graph.save(), "--external-data")(X), graph.expected())
    assert len(data_files()) == 2
    assert first[0] not in data_files()
    convert("model.pb")
    assert data_files() == [bystander.name]


def test_a_copy_of_a_replaced_model_keeps_its_weights():
    graph = network(0)
    shutil.copy(convert(graph.save(), "--external-data").path, "backup")
    convert(network(1).save(), "--external-data")
    os.rename("backup", "backup.onnx")
    assert_same(Model("backup.onnx")(X), graph.expected())


def test_a_device_has_no_place_for_the_weights():
    result = run("convert", network(0).save(), "--external-data", "--output", "/dev/null")
    assert result.returncode == 2
    assert "--output must be a file" in result.stderr


def test_a_large_model_is_a_zip_archive_that_runs_once_unpacked():
    graph = network(0)
    for zone in ("UTC", "XYZ-13"):
        flags = ["--large_model", "--output", f"{zone}.zip"]
        assert run("convert", graph.save(), *flags, env={**os.environ, "TZ": zone}).returncode == 0
    assert Path("UTC.zip").read_bytes() == Path("XYZ-13.zip").read_bytes()
    with zipfile.ZipFile("UTC.zip") as archive:
        assert len(archive.namelist()) == 3
        archive.extractall("unpacked")
    assert_same(Model("unpacked/__MODEL_PROTO.onnx")(X), graph.expected())


def test_a_large_model_of_another_name_gets_a_data_file():
    graph = network(0)
    assert_same(convert(graph.save(), "--large_model")(X), graph.expected())
    assert len(data_files()) == 1
