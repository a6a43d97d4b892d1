"""Our HDF5 reader, on files that h5py writes and on damaged ones."""

import struct
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest
from harness.converter import assert_same, convert, refusal
from harness.keras_cases import keras_of, predict, randomize, save
from loader.keras.containers import (
    X,
    members_of,
    two_layers,
    write_chain,
    write_folder,
    write_legacy,
)

KERNEL = "model_weights/first0/first0/kernel:0"


def assert_converts(path):
    assert_same(convert(path)(X), predict(two_layers(2), [X]))


def compact(group, name, data):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_layout(h5py.h5d.COMPACT)
    group.create_dataset(name, data=data, dcpl=properties)


def with_options(**options):
    return lambda group, name, data: group.create_dataset(name, data=data, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"userblock_size": 2048}, {"write": compact}, {"write": with_options(dtype="f8")}],
    ids=["plain", "user block", "compact", "float64"],
)
def test_ways_to_store_a_model(options):
    assert_converts(write_legacy(**options))


def test_attributes_of_fixed_length_and_many_others():
    with h5py.File(write_legacy(), "r+") as file:
        for name in "model_config", "keras_version":
            file.attrs[name] = np.bytes_(file.attrs[name].encode() + b"\0\0")
        file.attrs.update({f"é{number}": np.complex64(number) for number in range(40)})
    assert_converts("model.h5")


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("layer{}", 300), ("a/{}/b", 3), ("é{}", 3), ("é{}", 20), ("é{}" + "x" * 500, 1500)],
    ids=["two levels", "slashes", "link messages", "one heap block", "deep heap and index"],
)
def test_every_member_of_a_group_is_found(pattern, count):
    total = write_chain([pattern.format(number) for number in range(count)])
    assert_same(convert("model.h5")(np.float32([[0]])), [np.float32([[total]])])


def test_keras_may_name_layers_beyond_ascii():
    keras = keras_of(3)
    layers = [keras.layers.Dense(3, name=f"層{number}") for number in range(10)]
    model = randomize(keras.Sequential([keras.Input([3]), *layers]))
    assert b"FRHP" in save(model, Path("model.h5")).read_bytes()
    assert_same(convert("model.h5")(X), [model(X).numpy()])


@pytest.mark.parametrize("dtype", ["float16", "float64", "bfloat16"])
def test_weights_of_other_float_types(dtype):
    """The layers stay float32, so Keras casts what it loads."""
    folder = write_folder(members_of())
    with h5py.File(folder / "model.weights.h5", "r+") as file:
        for path in "layers/dense/vars/0", "layers/dense_1/vars/1":
            file[path] = file.pop(path)[()].astype(getattr(ml_dtypes, dtype, dtype))
            file[path].attrs["dtype"] = dtype
    assert_same(convert(folder)(X), predict(keras_of(3).saving.load_model(folder), [X]))


def test_what_the_model_does_not_need_is_not_read():
    keras = keras_of(3)
    model = randomize(keras.Sequential([keras.Input([3]), keras.layers.Dense(2)]))
    model.compile("adam", "mse", metrics=["mae"])
    model.optimizer.build(model.weights)
    folder = write_folder(members_of(save(model, Path("model.keras")).read_bytes()))
    with h5py.File(folder / "model.weights.h5", "r+") as file:
        file["optimizer/vars"].create_dataset("99", data=[1j], compression="gzip")
    assert_same(convert(folder)(X), [model(X).numpy()])


@pytest.mark.parametrize(
    ("options", "feature"),
    [
        ({"libver": "latest"}, "superblock version 3"),
        ({"track_order": True}, "object header version 2"),
        ({"write": with_options(chunks=True)}, "chunked data"),
        ({"write": with_options(compression="gzip")}, "compressed or filtered data"),
        ({"write": with_options(dtype=">f4")}, "big-endian numbers"),
        ({"write": with_options(external="weights.bin")}, "data in external files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_feature_that_keras_does_not_write_is_named(options, feature):
    assert feature in refusal(4, write_legacy(**options))


@pytest.mark.parametrize(
    ("kernel", "exit_code", "cause"),
    [
        (h5py.SoftLink("/elsewhere"), 4, "soft links"),
        (h5py.ExternalLink("other.h5", "/kernel"), 4, "external links"),
        (np.zeros([3, 3], np.complex64), 4, "compound types"),
        (np.zeros([3, 3], ml_dtypes.float8_e4m3fn), 4, "opaque types"),
        (np.zeros([3, 3], "S2"), 4, "first0"),
        (np.zeros([3, 3], bool), 4, "first0"),
        (np.zeros([0, 3], np.float32), 3, "first0"),
        (np.float32(1), 3, "first0"),
    ],
    ids=["soft", "external", "complex", "float8", "strings", "bool", "empty", "scalar"],
)
def test_something_else_in_a_weights_place(kernel, exit_code, cause):
    with h5py.File(write_legacy(), "r+") as file:
        del file[KERNEL]
        file[KERNEL] = kernel
    assert cause in refusal(exit_code, "model.h5")


def test_weight_that_is_missing_or_was_never_written():
    with h5py.File(write_legacy(), "r+") as file:
        del file[KERNEL]
    assert "lacks its weight 'first0/kernel:0'" in refusal(3, "model.h5")
    with h5py.File("model.h5", "r+") as file:
        file.create_dataset(KERNEL, [2**20, 2**20], np.float32)
    assert "never written" in refusal(3, "model.h5")


def with_kernel_shape(content, *shape):
    """A shape is followed by the largest that it may grow to."""
    return content.replace(struct.pack("<4Q", 3, 3, 3, 3), struct.pack("<4Q", *shape, *shape))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-1], "cut short"),
        (lambda content: content.replace(b"\r\n", b"\n"), "line ends were changed"),
        (lambda content: content.replace(b"SNOD", b"snod"), "signature SNOD"),
        (lambda content: with_kernel_shape(content, 3, 2**40), "but it has 36"),
        (lambda content: with_kernel_shape(content, 2**40, 2**40), "overflows"),
    ],
    ids=["cut", "sent as text", "signature", "shape that lies", "shape that overflows"],
)
def test_damage_is_named(damage, cause):
    path = write_legacy()
    path.write_bytes(damage(path.read_bytes()))
    assert cause in refusal(3, path)


def test_tree_that_is_its_own_child():
    path = write_legacy()
    content = bytearray(path.read_bytes())
    node = content.index(b"TREE")
    content[node + 5] = 1
    struct.pack_into("<Q", content, node + 32, node)
    path.write_bytes(content)
    assert "form a circle" in refusal(3, path)


def group_in_itself(file):
    file["layers/dense/inner"] = file["layers"]


def doubling_groups(file):
    below = file["layers"]
    for level in range(60):
        group = file.create_group(f"~{level}")
        group["left"] = group["right"] = below
        below = group


def one_weight_many_times(file):
    file["layers/more/vars/0"] = np.zeros(10**5, np.float32)
    for number in range(1, 100):
        file[f"layers/more/vars/{number}"] = file["layers/more/vars/0"]


@pytest.mark.parametrize("edit", [group_in_itself, doubling_groups, one_weight_many_times])
def test_small_file_that_stands_for_a_huge_one(edit):
    folder = write_folder(members_of())
    with h5py.File(folder / "model.weights.h5", "r+") as file:
        edit(file)
    assert "form a circle, or expand" in refusal(3, folder)
