"""Files of the newest Keras that are marked as an older one's, and files with damaged state."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase
from harness.keras_edits import as_version, editing

IMAGES = floats(1, 4, 12, 1)
PIXELS = np.uint8([[[[0], [3]], [[0], [3]]]])
COLUMN = ints([[2], [0]])
MOMENTS = {"mean": [1.0, 2.0], "variance": [1.0, 1.0], "axis": 1}
ZEROS = np.zeros((1, 2, 2), np.float32)
TOKENS = "assets/layers/string_lookup/vocabulary.txt"


def saved(name, x, *args, **options):
    def build(keras, x):
        return getattr(keras.layers, name)(*args, **options)(x)

    case = KerasCase(build, [x], 3)
    return case.save(case.model())


@pytest.mark.parametrize(
    ("version", "name", "x", "options", "expected"),
    [
        (
            "3.5.0",
            "RandomCrop",
            IMAGES,
            {"height": 2, "width": 2},
            tf.image.resize(IMAGES[:, :, 4:8], (2, 2)).numpy(),
        ),
        ("3.7.0", "RandomCrop", IMAGES, {"height": 2, "width": 2}, IMAGES[:, :2, 4:6]),
        ("3.5.0", "Resizing", PIXELS, {"height": 1, "width": 1}, np.uint8([[[[1]]]])),
        ("3.6.0", "Resizing", PIXELS, {"height": 1, "width": 1}, np.uint8([[[[2]]]])),
        ("3.5.0", "RandomContrast", PIXELS, {"factor": 0.5}, PIXELS.astype(np.float32)),
        (
            "3.3.3",
            "CategoryEncoding",
            COLUMN,
            {"num_tokens": 3, "output_mode": "one_hot"},
            np.eye(3, dtype=np.float32)[COLUMN],
        ),
        (
            "3.11.3",
            "Discretization",
            COLUMN,
            {"bin_boundaries": [1.0], "dtype": "int64"},
            np.int64([[1], [0]]),
        ),
        ("3.7.0", "Normalization", ZEROS, MOMENTS, np.float32([[[-1, -1], [-2, -2]]])),
    ],
)
def test_older_meaning(version, name, x, options, expected):
    assert_same(convert(as_version(saved(name, x, **options), version))(x), [expected])


def with_tokens(content, **settings):
    path = saved("StringLookup", np.array([[""]], object), vocabulary=["a", "b"])
    with editing(path) as file:
        file.layers[1].update(vocabulary=None, **settings)
        file.members[TOKENS] = content
    return path


def test_vocabulary_from_windows():
    model = convert(with_tokens(b"[UNK]\r\nx\r\r\ny"))
    assert_same(model(np.array([["x\r"], ["x"], ["y"]], object)), [np.int64([[1], [0], [2]])])


@pytest.mark.parametrize(
    ("content", "settings", "code", "reason"),
    [
        (b"[UNK]\n\xe9\nb", {}, 4, "is not UTF-8"),
        ("[UNK]\né\nb".encode(), {"encoding": "latin-1"}, 4, "only UTF-8 strings"),
        (b"[UNK]\nb\nb", {}, 3, "repeats a token"),
        (b"[UNK]", {"num_oov_indices": 5}, 3, "too short"),
    ],
)
def test_refuses_a_bad_vocabulary(content, settings, code, reason):
    assert reason in refusal(code, with_tokens(content, **settings))
