"""Convolutions, pools, normalizations, merges, reshaping and activations, against Keras 3 and 2."""

import importlib

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import convert, refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase, keras_case, keras_of, keras_test, randomize, side_by_side

SEQUENCE, IMAGE, VOLUME = floats(2, 9, 4), floats(2, 7, 8, 4), floats(2, 5, 6, 4, 4)
BY_AXES = {"1D": SEQUENCE, "2D": IMAGE, "3D": VOLUME}
ALL_SIZES = {"1D": (0, 1), "2D": (0, 1, 2), "3D": (0, 1, 2, 3)}
FIRST = {"data_format": "channels_first"}


def convolutions(axes):
    def layers(k):
        conv, transposed = (
            getattr(k.layers, f"Conv{axes}"),
            getattr(k.layers, f"Conv{axes}Transpose"),
        )
        yield conv(3, 2, activation="relu")
        yield conv(6, 3, strides=2, padding="same", groups=2, use_bias=False)
        yield conv(2, 2, dilation_rate=2, padding="same")
        yield transposed(3, 3, strides=2, padding="same", activation="tanh")
        yield transposed(2, 2, strides=3)
        yield transposed(2, 3, strides=2, output_padding=1, use_bias=False)
        if axes == "1D":
            yield conv(2, 3, padding="causal", dilation_rate=2)
        if axes != "3D":
            yield getattr(k.layers, f"DepthwiseConv{axes}")(3, 2, "same", depth_multiplier=2)
            yield getattr(k.layers, f"SeparableConv{axes}")(3, 2, dilation_rate=2, activation="elu")

    return side_by_side(layers)


test_convolutions = keras_test(
    *(keras_case(axes, convolutions(axes), x) for axes, x in BY_AXES.items()),
    keras_case("free sizes", convolutions("2D"), IMAGE, free=ALL_SIZES["2D"], needs=11),
    keras_case(
        "channels first",
        side_by_side(
            lambda k: [
                k.layers.Conv2D(3, 2, **FIRST),
                k.layers.SeparableConv2D(3, 2, **FIRST),
                k.layers.MaxPooling2D(**FIRST),
            ]
        ),
        IMAGE,
        generations=(3,),
        ops={"Transpose": 0},
    ),
    keras_case("two batch axes", lambda k, x: k.layers.Conv1D(2, 3)(x), IMAGE, generations=(2,)),
    keras_case(
        "locally connected",
        lambda k, x, y: [
            k.layers.LocallyConnected1D(2, 3, strides=2, activation="relu")(x),
            k.layers.LocallyConnected1D(3, 2, **FIRST)(x),
            k.layers.LocallyConnected2D(2, (3, 2), strides=(1, 2))(y),
            k.layers.LocallyConnected2D(3, (2, 3), **FIRST)(y),
        ],
        SEQUENCE,
        IMAGE,
        generations=(2,),
    ),
)


def pools(axes):
    def layers(k):
        for kind in ("Average", "Max"):
            yield getattr(k.layers, f"{kind}Pooling{axes}")(2)
            yield getattr(k.layers, f"{kind}Pooling{axes}")(3, 2, "same")
            yield getattr(k.layers, f"Global{kind}Pooling{axes}")()
            yield getattr(k.layers, f"Global{kind}Pooling{axes}")(keepdims=True, **FIRST)

    return side_by_side(layers)


def adaptive_pools(axes):
    return side_by_side(
        lambda k: [
            getattr(k.layers, f"Adaptive{kind}Pooling{axes}")(size)
            for kind in ("Average", "Max")
            for size in (1, 2, 4)
        ]
    )


test_pools = keras_test(
    *(keras_case(axes, pools(axes), x) for axes, x in BY_AXES.items()),
    *(
        keras_case(f"adaptive {axes}", adaptive_pools(axes), x, generations=(3,))
        for axes, x in BY_AXES.items()
    ),
)


def normalizations(k):
    yield k.layers.BatchNormalization()
    yield k.layers.BatchNormalization(axis=1, center=False, epsilon=0.1)
    yield k.layers.BatchNormalization(scale=False, renorm=True)
    yield k.layers.LayerNormalization()
    yield k.layers.LayerNormalization(axis=[1, 3], center=False)
    yield k.layers.LayerNormalization(axis=2, scale=False)
    yield k.layers.GroupNormalization(2)
    yield k.layers.GroupNormalization(-1, center=False)
    yield k.layers.GroupNormalization(4, axis=2)
    yield k.layers.UnitNormalization()
    yield k.layers.UnitNormalization([1, 2])
    if k is keras_of(3):
        yield k.layers.SpectralNormalization(k.layers.Conv2D(2, 3))
        yield k.layers.LayerNormalization(rms_scaling=True)
        yield k.layers.RMSNormalization()
        yield k.layers.RMSNormalization([-2, -1])
    else:
        yield k.layers.BatchNormalization(axis=[1, 3])


test_normalizations = keras_test(
    keras_case("all", side_by_side(normalizations), IMAGE),
    keras_case(
        "folded into a convolution",
        lambda k, x: k.layers.BatchNormalization()(k.layers.Conv2D(3, 3)(x)),
        IMAGE,
        ops={"Conv": 1, "BatchNormalization": 0, "Mul": 0, "Add": 0},
    ),
)


def merges(k, x, y, row):
    kinds = ("Add", "Average", "Maximum", "Minimum", "Multiply")
    return [
        *(getattr(k.layers, kind)()([x, y, row]) for kind in kinds),
        k.layers.Subtract()([row, x]),
        k.layers.Concatenate()([x, y, x]),
        k.layers.Concatenate(1)([x, y]),
        k.layers.Dot(2)([x, y]),
        k.layers.Dot(1, normalize=True)([x, y]),
        k.layers.Dot((2, 1))([x, row]),
        k.layers.Dot(-1, normalize=True)([row, row]),
    ]


test_merges = keras_test(
    keras_case("all", merges, SEQUENCE, floats(2, 9, 4, seed=1), floats(2, 4), needs=8),
    keras_case(
        "integers beside floats",
        lambda k, x, n: [
            k.layers.Add()([n, x]),
            k.layers.Concatenate()([x, n]),
            k.layers.Average()([n, n]),
        ],
        floats(2, 2),
        ints([[1, 2], [3, -4]]),
        generations=(3,),
    ),
)


def reshaping(axes):
    count = int(axes[0])

    def layers(k):
        uneven = (1, 2) if count == 1 else ((1, 2), (0, 1), (2, 0))[:count]
        for name in ("Cropping", "ZeroPadding"):
            yield getattr(k.layers, name + axes)(1)
            yield getattr(k.layers, name + axes)(uneven, **(FIRST if count > 1 else {}))
        yield getattr(k.layers, f"UpSampling{axes}")(3 if count == 1 else (2, 3, 1)[:count])
        yield k.layers.Flatten()
        yield k.layers.Flatten(**FIRST)
        yield k.layers.Reshape((2, -1))
        yield k.layers.Permute((count + 1, *range(1, count + 1)))

    return side_by_side(layers)


def interpolations(k):
    methods = ["bilinear", "bicubic", "lanczos3", "lanczos5"]
    methods += ["area", "gaussian", "mitchellcubic"] if k is keras_of(2) else []
    return [k.layers.UpSampling2D((2, 3), interpolation=method) for method in methods]


def for_training_only(k):
    yield from (k.layers.Dropout(0.5), k.layers.AlphaDropout(0.5), k.layers.GaussianDropout(0.5))
    yield from (k.layers.GaussianNoise(1.0), k.layers.ActivityRegularization(0.1, 0.1))
    yield k.layers.Identity()


test_reshaping = keras_test(
    *(keras_case(axes, reshaping(axes), x, needs=11) for axes, x in BY_AXES.items()),
    keras_case("free sizes", reshaping("2D"), IMAGE, free=ALL_SIZES["2D"], needs=11),
    keras_case("interpolations", side_by_side(interpolations), IMAGE, needs=11),
    keras_case("repeated", lambda k, x: k.layers.RepeatVector(3)(x), floats(2, 4), needs=8),
    keras_case("for training only", side_by_side(for_training_only), SEQUENCE),
    keras_case(
        "spatial dropouts",
        lambda k, *xs: [
            getattr(k.layers, f"SpatialDropout{n}")(0.5)(x) for n, x in zip(BY_AXES, xs)
        ],
        *BY_AXES.values(),
    ),
    keras_case(
        "each step",
        lambda k, x: [
            k.layers.TimeDistributed(k.layers.Conv1D(2, 3))(x),
            k.layers.TimeDistributed(
                k.Sequential([k.layers.Flatten(), k.layers.BatchNormalization()])
            )(x),
        ],
        IMAGE,
        free=(0, 1),
    ),
)


def activations(k):
    names = set(dir(k.activations)) - {"deserialize", "get", "serialize", "threshold"}
    return [k.layers.Activation(name) for name in sorted(names) if not name.startswith("_")]


def activation_layers(k):
    yield from (k.layers.ReLU(), k.layers.ReLU(6), k.layers.ReLU(negative_slope=0.1))
    yield k.layers.ReLU(1.5, 0.2, 0.5)
    yield from (k.layers.LeakyReLU(), k.layers.LeakyReLU(0.1), k.layers.ELU(0.5))
    yield from (k.layers.PReLU(), k.layers.PReLU(shared_axes=[1]))
    yield from (k.layers.Softmax(), k.layers.Softmax(1), k.layers.Softmax([1, 2]))
    yield k.layers.Dense(3, activation=k.layers.LeakyReLU(0.05))
    yield k.layers.Dense(3, activation=tf.nn.softmax)
    if k is keras_of(2):
        yield k.layers.ThresholdedReLU(0.3)


test_activations = keras_test(
    keras_case("by name", side_by_side(activations), 3 * SEQUENCE, needs=11),
    keras_case("layers", side_by_side(activation_layers), 3 * SEQUENCE, needs=9),
    keras_case(
        "with weights",
        lambda k, x: k.layers.Dense(3, activation=k.layers.PReLU())(x),
        SEQUENCE,
        prepare=lambda model: (model(SEQUENCE), randomize(model)),
    ),
)


def of_applications(k, x):
    convnext = importlib.import_module(f"{k.__name__}.src.applications.convnext")
    resnet = importlib.import_module(f"{k.__name__}.src.applications.inception_resnet_v2")
    scaled = convnext.StochasticDepth(0.5)(convnext.LayerScale(0.1, 4)(x))
    return resnet.CustomScaleLayer(0.2)([x, scaled])


test_layers_of_applications = keras_test(
    *(
        keras_case(path, of_applications, SEQUENCE, path=path)
        for path in ("model.keras", "model.h5")
    )
)


def with_policy(policy):
    def build(k, x):
        y = k.layers.Conv1D(4, 3, dtype=policy)(x)
        for layer in (k.layers.BatchNormalization, k.layers.LayerNormalization):
            y = layer(dtype=policy)(y)
        return [y, k.layers.GRU(3, dtype=policy)(y), k.layers.Softmax(dtype="float32")(y)]

    return build


def assert_same_to_half_precision(results, expected):
    assert [result.dtype for result in results] == [array.dtype for array in expected]
    for got, want in zip(results, expected):
        np.testing.assert_allclose(got, want, atol=0.01)


test_policies = keras_test(
    keras_case(
        "mixed", with_policy("mixed_float16"), SEQUENCE, compare=assert_same_to_half_precision
    ),
    keras_case("float64", with_policy("float64"), SEQUENCE.astype(np.float64), needs=13),
)


@pytest.mark.parametrize("generation", [3, 2])
def test_an_empty_batch_keeps_its_other_sizes(generation):
    case = KerasCase(
        side_by_side(lambda k: [k.layers.Flatten(), k.layers.Reshape((-1, 2))]),
        [SEQUENCE],
        generation,
    )
    results = convert(case.save(case.model()))(SEQUENCE[:0])
    assert [result.shape for result in results] == [(0, 36), (0, 18, 2)]


def test_other_implementations_of_locally_connected_layers_are_refused():
    case = KerasCase(
        lambda k, x: k.layers.LocallyConnected1D(2, 3, implementation=2)(x), [SEQUENCE], 2
    )
    assert "its implementation must be 1, but is 2" in refusal(4, case.save(case.model()))
