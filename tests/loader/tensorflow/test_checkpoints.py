import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.converter import assert_same, convert, inspect, refusal, run
from harness.graphs import floats, ints, save, v1

X = floats(2, 3)
V1_FORMAT = v1.train.SaverDef.V1


def dense(x):
    with tf.device("/cpu:0"):
        x = x @ v1.get_variable("kernel", [3, 500])
    with tf.device("/cpu:1"):
        return x + v1.get_variable("bias", [500])


def partitioned(ids):
    with tf.device("/cpu:1"):
        parts = v1.fixed_size_partitioner(3)
        table = v1.get_variable("table", [200, 4], partitioner=parts)
    columns = v1.get_variable("columns", [4, 6], partitioner=v1.fixed_size_partitioner(2, axis=1))
    return v1.nn.embedding_lookup(table, ids, partition_strategy="div") @ tf.convert_to_tensor(
        columns
    )


def flip_a_byte(path, position):
    content = bytearray(Path(path).read_bytes())
    content[position] ^= 1
    Path(path).write_bytes(content)


@pytest.mark.parametrize(
    "path", ["", "/", "/checkpoint", "/model.ckpt", "/model.ckpt.meta", "/model.ckpt.index",
             "/model.ckpt.data-00000-of-00001"],
)  # fmt: skip
def test_any_of_its_files_names_a_checkpoint(path):
    trained = Trained(dense, X)
    assert_same(convert("--checkpoint", "train" + path)(X), trained.expected())
    assert_same(convert("train" + path)(X), trained.expected())


@pytest.mark.parametrize("listed", [r"C:\\runs\\7\\model.ckpt", "/home/other/model.ckpt"])
def test_a_state_file_from_another_machine(listed):
    trained = Trained(dense, X)
    Path("train/checkpoint").write_text(f'model_checkpoint_path: "{listed}"\r\n')
    assert run("convert", "--checkpoint", "train").returncode == 0
    assert Path("train.onnx").exists()
    assert_same(convert("train")(X), trained.expected())


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize("version", [V1_FORMAT, v1.train.SaverDef.V2])
@pytest.mark.parametrize(("network", "x"), [(dense, X), (partitioned, ints([[0, 199], [70, 70]]))])
def test_formats_shards_and_partitions(network, x, version, sharded, resource):
    def saver():
        return v1.train.Saver(write_version=version, sharded=sharded)

    trained = Trained(network, x, saver=saver, resource=resource)
    assert_same(convert("--checkpoint", "train")(x), trained.expected())


def test_keys_come_from_the_saver_not_from_names():
    def network(x):
        return x * v1.get_variable("a", [3]) + v1.get_variable("b", [3])

    def swapping_saver():
        v1.train.Saver()  # A second Saver, which is not the one that writes.
        return v1.train.Saver(dict(zip("ba", v1.global_variables())))

    trained = Trained(network, X, saver=swapping_saver)
    assert_same(convert("train")(X), trained.expected())
    assert [(v["name"], v["key"]) for v in inspect("train")["variables"]] == [
        ("a", "b"),
        ("b", "a"),
    ]


@pytest.mark.parametrize("with_saver", [False, True])
def test_a_graphdef_and_a_checkpoint(with_saver):
    trained = Trained(dense, X)
    graph_def = trained.graph.as_graph_def()
    if not with_saver:
        graph_def = v1.graph_util.extract_sub_graph(graph_def, ["y"])
    Path("train/model.ckpt.meta").unlink()
    assert "--graphdef" in refusal(3, "train")
    model = convert("--graphdef", save(graph_def), "--checkpoint", "train")
    assert_same(model(X), trained.expected())


def test_a_graphdef_with_a_warm_start_and_a_second_saver():
    Trained(lambda x: x * v1.get_variable("teacher", [3]), X, "earlier/model")

    def network(x):
        v1.get_variable("teacher", [3])
        student = v1.get_variable("student", [3])
        v1.train.init_from_checkpoint("earlier", {"teacher": "student"})
        v1.train.Saver({"teacher": student})
        return x * student

    trained = Trained(network, X)
    model = convert(save(trained.graph.as_graph_def()), "--checkpoint", "train", "--outputs", "y")
    assert "restore student from different keys" in model.messages
    assert_same(model(X), trained.expected())


def test_a_checkpoint_of_another_graph_is_refused():
    trained = Trained(dense, X)
    Trained(lambda x: x @ v1.get_variable("kernel", [3, 2]), X, "other/model")
    message = refusal(3, save(trained.graph.as_graph_def()), "--checkpoint", "other")
    assert "float32[3,2]" in message
    assert "bias: not stored" in message


def test_only_needed_variables_must_have_values():
    def network(x):
        v1.metrics.mean(x, name="metric")
        return dense(x)

    trained = Trained(network, X)
    assert_same(convert("train", "--outputs", "y")(X), trained.expected())
    assert "metric/count" in refusal(3, "train", "--outputs", "metric/value")


def test_checksums_of_used_tensors_are_verified():
    Trained(dense, X)
    data = "train/model.ckpt.data-00000-of-00001"
    flip_a_byte(data, 0)  # The bias comes first.
    assert "checksum" in refusal(3, "train")
    assert convert("train", "--outputs", "matmul").ops["MatMul"] == 1
    Path(data).write_bytes(Path(data).read_bytes()[:-1])
    assert f"{data} is damaged" in refusal(3, "train", "--outputs", "matmul")


@pytest.mark.parametrize(
    ("version", "name"), [(V1_FORMAT, "model.ckpt"), (v1.train.SaverDef.V2, "model.ckpt.index")]
)
def test_a_damaged_table_is_refused(version, name):
    Trained(dense, X, saver=lambda: v1.train.Saver(write_version=version))
    flip_a_byte(f"train/{name}", 30)
    assert f"train/{name} is damaged" in refusal(3, "train")


@pytest.mark.parametrize("version", [V1_FORMAT, v1.train.SaverDef.V2])
def test_a_missing_shard_is_named(version):
    Trained(dense, X, saver=lambda: v1.train.Saver(write_version=version, sharded=True))
    (shard,) = Path("train").glob("*00001-of-00002")
    shard.unlink()
    assert f"{shard} is missing" in refusal(3, "train")


def test_an_object_checkpoint_has_no_graph():
    tf.train.Checkpoint(weight=tf.Variable(1.0)).save("objects/ckpt")
    assert "SavedModel" in refusal(3, "--checkpoint", "objects")


def test_a_folder_with_several_checkpoints_and_no_state_file():
    Trained(dense, X)
    Path("train/checkpoint").unlink()
    shutil.copy("train/model.ckpt.meta", "train/older.meta")
    assert "train/model.ckpt, train/older" in refusal(2, "train")


def test_other_element_types():
    def network(x):
        half = v1.get_variable("half", [3], tf.float16)
        count = v1.get_variable("count", [], tf.int64, tf.zeros_initializer())
        return x * tf.cast(half, tf.float32) + tf.cast(count + 1, tf.float32)

    trained = Trained(network, X)
    assert_same(convert("train")(X), trained.expected())
    assert np.any(trained.expected()[0] != X + 1)
