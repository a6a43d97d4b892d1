"""--inference-mode gives what Keras computes with training=False, or refuses."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats

# Beyond every layer's range of values, so that a clip that is left shows.
IMAGES = floats(2, 8, 8, 3) * 300
ARGUMENTS = {
    "AlphaDropout": [0.2], "GaussianDropout": [0.2], "GaussianNoise": [0.1],
    "RandomBrightness": [0.2], "RandomColorDegeneration": [0.5], "RandomContrast": [0.2],
    "RandomColorJitter": [(0, 255), 0.2, 0.2, 0.2, 0.2], "RandomCrop": [6, 4],
    "RandomHeight": [0.2], "RandomHue": [0.5], "RandomPosterization": [(2, 6)],
    "RandomRotation": [0.2], "RandomSaturation": [0.5], "RandomSharpness": [0.5],
    "RandomShear": [0.2, 0.2], "RandomTranslation": [0.2, 0.2], "RandomWidth": [0.2],
    "RandomZoom": [0.2], "AugMix": [(0, 255), 1, 1], "RandAugment": [(0, 255), 1],
    "Equalization": [(0, 255), 4],
}  # fmt: skip
OTHERS = {"AugMix", "CutMix", "Equalization", "MixUp", "Mosaic", "Solarization"}


def training_only_layers(library):
    """By their classes' names, so that a new one in Keras is noticed."""
    names = {name for name in dir(library.layers) if name.startswith(("Rand", "Gaussian", "Alpha"))}
    names |= OTHERS & set(dir(library.layers))
    return sorted(names - {"RandomCrop", "RandomFourierFeatures"})


def make(library, kind, **options):
    layer = getattr(library.layers, kind)(*ARGUMENTS.get(kind, []), **options)
    if hasattr(layer, "equalization"):
        layer.equalization.bins = 4  # Each bin adds nodes, and 256 take a minute to save.
    return layer


def export(layers, images=IMAGES):
    """In training mode. Each layer is followed by steps that have to stay."""

    def network(x, training):
        for layer in layers:
            x = tf.cast(layer(x, training=training), tf.float32) * 1.01 + 1
        return x

    network(images, training=False)
    spec = tf.TensorSpec([None, *images.shape[1:]], images.dtype)
    trace = tf.function(lambda x: network(x, training=True)).get_concrete_function(spec)
    module = tf.Module()
    module.tracked = list(trace.variables)
    tf.saved_model.save(module, "model", trace)
    return network


def check(network, images=IMAGES):
    model = convert("model", "--inference-mode")
    assert "warning" not in model.messages
    assert_same(model(images), [network(images, training=False)])


@pytest.mark.parametrize("library", [keras, tf_keras])
def test_every_layer_under_any_name(library):
    names = training_only_layers(library)
    check(export([make(library, name, name=f"l{i}") for i, name in enumerate(names)]))


def test_other_ranges_layouts_and_types():
    ranged = ["RandomHue", "RandomPosterization", "Solarization"]
    layers = [make(keras, name, value_range=(0, 1)) for name in ranged]
    moved = ["RandomFlip", "RandomRotation", "RandomHue", "RandomGrayscale", "RandomSharpness"]
    layers += [make(keras, name, data_format="channels_first") for name in moved]
    layers += [make(keras, name, dtype="mixed_float16") for name in ("RandomFlip", "RandomZoom")]
    images = np.abs(floats(2, 3, 4, 3) * 50).astype(np.uint8)
    check(export(layers, images), images)


@pytest.mark.parametrize("library", [keras, tf_keras])
def test_what_model_export_writes(library):
    layers = [make(library, "RandomFlip"), make(library, "RandomBrightness")]
    network = library.Sequential([library.Input([8, 8, 3]), library.Sequential(layers)])
    network.export("model")
    check(network)


def test_without_the_flag_it_stays_with_a_warning():
    export([make(keras, "RandomFlip", name="mirror")])
    assert "augmentation is in training mode" in convert("model").messages


def test_random_crop():
    network = export([make(tf_keras, "RandomCrop")])
    check(network)
    # Keras 3 crops the centre or does nothing, by its version.
    for height, width in ((4, 4), (9, 9), (IMAGES.shape[1], 4)):
        export([keras.layers.RandomCrop(height, width)])
        assert "training=False" in refusal(4, "model", "--inference-mode")


def test_noise_from_a_seed_that_is_fed_stays():
    def noisy(x, seed):
        return x + tf.random.stateless_normal(tf.shape(x), seed)

    graph = Frozen(noisy, IMAGES, np.int32([1, 2]))
    model = convert(graph.save(), *graph.flags, "--inference-mode")
    assert_same(model(*graph.arrays), graph.expected())


class Custom(keras.layers.Layer):
    def __init__(self, formula):
        super().__init__()
        self.formula = formula
        self.seeds = keras.random.SeedGenerator(0)

    def call(self, x):
        return self.formula(x, keras.random.normal(tf.shape(x), seed=self.seeds))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, noise: 2 * x + noise,
        lambda x, noise: x + (noise + 3),
        lambda x, noise: tf.transpose(x + noise, [0, 2, 1, 3]),
        lambda x, noise: (x * noise + 1) * 2 + 3,
        lambda x, noise: tf.clip_by_value(x + noise, 0, 1),
    ],
)
def test_a_layer_that_does_more_is_refused(formula):
    export([Custom(formula)])
    assert "draws at random" in refusal(4, "model", "--inference-mode")
