"""The layers that resize, crop and augment images, and those that make spectrograms."""

import functools

import numpy as np
from harness.graphs import floats, positives
from harness.keras_cases import keras_case, keras_test

IMAGES = floats(2, 7, 12, 3)
PIXELS = np.minimum(positives(2, 8, 12, 3) * 90, 255).astype(np.uint8)
METHODS = ("bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5")
# The arguments that each needs.
IN_BOTH = {
    "RandomBrightness": [0.5],
    "RandomContrast": [0.5],
    "RandomFlip": [],
    "RandomRotation": [0.5],
    "RandomTranslation": [0.5, 0.5],
    "RandomZoom": [0.5],
}
IN_KERAS_2 = {"RandomHeight": [0.5], "RandomWidth": [0.5]}
IN_KERAS_3 = {
    **dict.fromkeys(["AugMix", "CutMix", "MixUp", "Mosaic", "RandAugment"], ()),
    **dict.fromkeys(["RandomColorJitter", "RandomElasticTransform", "RandomErasing"], ()),
    **dict.fromkeys(["RandomGaussianBlur", "RandomGrayscale", "RandomInvert"], ()),
    **dict.fromkeys(["RandomPerspective", "RandomShear", "Solarization"], ()),
    **dict.fromkeys(["RandomColorDegeneration", "RandomHue"], (0.5,)),
    **dict.fromkeys(["RandomSaturation", "RandomSharpness"], (0.5,)),
    **dict.fromkeys(["MaxNumBoundingBoxes", "RandomPosterization"], (4,)),
}


def resizings(keras, x):
    layer = keras.layers.Resizing
    others = ("gaussian", "mitchellcubic") if keras.__name__ == "tf_keras" else ()
    return [
        *(layer(9, 5, method)(x) for method in METHODS + others),
        *(layer(*size, crop_to_aspect_ratio=True)(x) for size in [(5, 4), (2, 9)]),
        layer(9, 5, dtype="mixed_float16")(x),
    ]


def newer_resizings(keras, x):
    layer = keras.layers.Resizing
    return [
        *(layer(4, 5, method, antialias=True)(x) for method in METHODS),
        *(layer(*size, pad_to_aspect_ratio=True, fill_value=3.0)(x) for size in [(5, 4), (2, 9)]),
        layer(4, 5, crop_to_aspect_ratio=True, data_format="channels_first")(x),
    ]


def resized_pixels(keras, x):
    layer = keras.layers.Resizing
    return [layer(4, 6)(x), layer(5, 5, "nearest")(x), layer(16, 24, "bicubic")(x)]


def crops(keras, x):
    sizes = [(4, 5), (7, 12), (9, 5), (10, 14)]
    return [keras.layers.CenterCrop(*size)(x) for size in sizes] + [
        keras.layers.RandomCrop(4, 5)(x)
    ]


def augmentations(keras, *inputs):
    layers = IN_BOTH | (IN_KERAS_2 if keras.__name__ == "tf_keras" else IN_KERAS_3)
    return [getattr(keras.layers, name)(*layers[name])(x) for name in layers for x in inputs]


def equalization(keras, x):
    # On its own it hands back its symbolic input, which Keras takes for a cycle.
    layers = [keras.layers.Rescaling(2.0), keras.layers.Equalization()]
    return keras.layers.Pipeline(layers)(x, training=False)


def auto_contrasts(keras, pixels, x):
    return [keras.layers.AutoContrast()(pixels), keras.layers.AutoContrast((-1, 3))(x)]


def with_a_flat_channel(images):
    return images * np.float32([1, 0, 1]) + np.float32([0, 0.5, 0])


def adaptive_equalizations(keras, x):
    layer = keras.layers.ContrastLimitedAdaptiveHistogramEqualization
    return [
        layer(tile_grid_size=(2, 3))(x),
        layer(tile_grid_size=(3, 5), clip_limit=0)(x),
        layer((-10, 310), 40.0, (2, 2), data_format="channels_first")(x),
    ]


def mel_spectrograms(keras, x):
    def layer(**options):
        return keras.layers.MelSpectrogram(64, 16, num_mel_bins=6, **options)(x)

    return [
        layer(),
        layer(sequence_length=41, window="hamming", top_db=10.0, ref_power=3.0, mag_exp=1.0),
        layer(window=None, power_to_db=False, mag_exp=1.5, min_freq=300.0, max_freq=5000.0),
    ]


def stft_layer(keras):
    # A window with a name needs SciPy. The kernels are random here anyway.
    return functools.partial(keras.layers.STFTSpectrogram, window=None)


def stft_spectrograms(keras, x):
    layer = stft_layer(keras)
    modes = ("log", "magnitude", "psd", "real", "imag", "angle", "stft")
    return [
        *(layer(mode, 12, 5)(x) for mode in modes),
        layer("psd", 8, padding="same", expand_dims=True)(x),
    ]


def stft_with_channels_first(keras, x):
    layer = stft_layer(keras)
    return [layer("stft", 8, expand_dims=e, data_format="channels_first")(x) for e in (False, True)]


test_layer = keras_test(
    keras_case("resizing", resizings, IMAGES),
    keras_case("resizing_any_size", resizings, IMAGES, free=(0, 1, 2), needs=11, generations=[3]),
    keras_case("newer_resizing", newer_resizings, IMAGES, generations=[3]),
    keras_case("resized_pixels", resized_pixels, PIXELS, needs=11),
    keras_case("crops", crops, PIXELS[:, :7]),
    keras_case("crops_of_any_size", crops, IMAGES, free=(0, 1, 2), needs=11),
    keras_case("augmentations", augmentations, PIXELS, IMAGES.astype(np.float64)),
    keras_case(
        "auto_contrast",
        auto_contrasts,
        PIXELS,
        with_a_flat_channel(IMAGES),
        needs=9,
        generations=[3],
    ),
    keras_case(
        "clahe", adaptive_equalizations, PIXELS.astype(np.float32), needs=11, generations=[3]
    ),
    keras_case("equalization", equalization, PIXELS, generations=[3]),
    keras_case("mel", mel_spectrograms, floats(2, 200), needs=8, generations=[3]),
    keras_case("mel_any_length", mel_spectrograms, floats(150), needs=11, generations=[3]),
    keras_case("stft", stft_spectrograms, floats(2, 41, 3), needs=9, generations=[3]),
    keras_case("stft_first", stft_with_channels_first, floats(2, 3, 41), generations=[3]),
)
