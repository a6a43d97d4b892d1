"""The models of keras.applications: a few by default, and all with --all-applications."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tf_keras
from benchmarking.cases import is_close
from benchmarking.weights import calibrated, images, with_lively_weights
from harness.converter import convert
from harness.keras_cases import save

SAMPLE = [(keras, "MobileNetV3Small"), (tf_keras, "EfficientNetB0")]


def pytest_generate_tests(metafunc):
    everything = [
        (k, name) for k in (keras, tf_keras) for name in dir(k.applications) if name[0].isupper()
    ]
    chosen = everything if metafunc.config.getoption("--all-applications") else SAMPLE
    metafunc.parametrize(("k", "name"), chosen, ids=[f"{k.__name__}-{name}" for k, name in chosen])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_application_converts(k, name):
    k.backend.clear_session()
    k.utils.set_random_seed(0)
    batch = images(np.random.default_rng(0), 4)
    build = getattr(k.applications, name)
    model = build(weights=None, input_shape=batch.shape[1:], classifier_activation=None)
    expected = calibrated(with_lively_weights(model), batch)(batch[:2], training=False).numpy()
    path = save(model, "model.keras" if k is keras else "model.h5")
    (got,) = convert(path)(batch[:2])
    for large in (path, "converted.onnx"):
        Path(large).unlink()
    assert is_close(got, expected)
    assert not is_close(expected[::-1], expected)
