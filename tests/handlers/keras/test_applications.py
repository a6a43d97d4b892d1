"""The models of keras.applications: a few by default, and all with --all-applications."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tf_keras
from harness.converter import convert
from harness.graphs import floats
from harness.keras_cases import save

SAMPLE = [(keras, "MobileNetV3Small"), (tf_keras, "EfficientNetB0")]


def pytest_generate_tests(metafunc):
    everything = [
        (k, name) for k in (keras, tf_keras) for name in dir(k.applications) if name[0].isupper()
    ]
    chosen = everything if metafunc.config.getoption("--all-applications") else SAMPLE
    metafunc.parametrize(("k", "name"), chosen, ids=[f"{k.__name__}-{name}" for k, name in chosen])


def with_statistics_of(model, images):
    """With the initial statistics, the values of a deep model fade to nothing."""
    for layer in model.layers:
        if type(layer).__name__ == "BatchNormalization":
            layer.momentum = 0.0
    model(images, training=True)
    return model


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_application_converts(k, name):
    k.backend.clear_session()
    k.utils.set_random_seed(0)
    images = 60 * floats(4, 96, 96, 3)
    model = getattr(k.applications, name)(
        weights=None, input_shape=(96, 96, 3), classifier_activation=None
    )
    expected = with_statistics_of(model, images)(images, training=False).numpy()
    path = Path(save(model, "model.keras" if k is keras else "model.h5"))
    (got,) = convert(path)(images)
    for large in (path, Path("converted.onnx")):
        large.unlink()
    np.testing.assert_allclose(got, expected, atol=2e-3 * np.abs(expected).max())
    assert np.abs(expected[0] - expected[1]).max() > 2e-2 * np.abs(expected).max()
