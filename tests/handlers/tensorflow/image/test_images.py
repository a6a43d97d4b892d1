import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
IMAGES = floats(2, 7, 5, 3)
BYTES = (IMAGES * 30 + 128).astype(np.uint8)
# Whole, inside, flipped, sticking out, and a single point.
BOXES = np.float32(
    [[0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9], [1, 0.8, 0.25, 0], [-0.3, 0.5, 0.6, 1.4], [0.25] * 4]
)
OWNERS = ints([0, 1, 1, 0, 1])
TRANSFORMS = np.float32(
    [[0.8, -2.6, 1.3, 2.7, 0.9, -9.2, 0.01, 0.02], [1, 0, -2.5, 0, 1, 0.5, 0, 0]]
)
# The third column of the result comes from infinitely far away.
HORIZON = np.float32([[1, 0, 0, 0, 1, 0, -0.5, 0]])
KERNELS = [
    "lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"
]  # fmt: skip
# Greys, ties between channels, and values outside 0 to 1.
ODD_COLORS = np.float32(
    [[[0, 0, 0], [0.5] * 3, [1, 1, 0], [0, 1, 1], [1, 0, 1], [-1, -2, -3], [255, 3, -40]]]
)
COLORS = np.abs(IMAGES) % 1


def crops(*sizes):
    return lambda image, boxes, owners, *given: [
        raw.CropAndResize(image=image, boxes=boxes, box_ind=owners, crop_size=size, method=method,
                          extrapolation_value=-7)
        for size in sizes + given for method in ("bilinear", "nearest")
    ]  # fmt: skip


def warps(mode):
    def warp(images, transforms, size=(6, 9), fill=3.0):
        given = {"images": images, "transforms": transforms, "output_shape": size}
        given["fill_mode"] = mode
        return [
            raw.ImageProjectiveTransformV2(**given, interpolation="BILINEAR"),
            raw.ImageProjectiveTransformV3(**given, interpolation="BILINEAR", fill_value=fill),
            raw.ImageProjectiveTransformV3(**given, interpolation="NEAREST", fill_value=fill),
        ]

    return warp


def scaled(images, size=(9, 4), scale=(1.7, 0.4), shift=(-0.6, 1.25), kernels=KERNELS):
    return [
        raw.ScaleAndTranslate(images=images, size=size, scale=scale, translation=shift,
                              kernel_type=kernel, antialias=i % 3 > 0)
        for i, kernel in enumerate(kernels)
    ]  # fmt: skip


def conversions(x):
    return raw.RGBToHSV(images=x), raw.HSVToRGB(images=x)


def adjustments(x, amount):
    return [
        (raw.AdjustHue(images=x, delta=by), raw.AdjustSaturation(images=x, scale=by),
         raw.AdjustContrastv2(images=x, contrast_factor=by))
        for by in (amount, 0.3, -0.8)
    ]  # fmt: skip


test_images = cases_test([
    case("crops", crops([4, 6], [1, 3], [7, 1]), IMAGES, BOXES, OWNERS, needs=(9, 9)),
    case("crops of bytes, by an input", crops(), BYTES, BOXES, OWNERS, ints([13, 1])),
    case("no crops", crops([2, 3]), IMAGES, BOXES[:0], OWNERS[:0]),
    *[case(f"warps {mode}", warps(mode), IMAGES, TRANSFORMS)
      for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")],
    case("one warp for all, with a horizon", warps("CONSTANT"), IMAGES, HORIZON),
    case("warps of one row", warps("WRAP"), IMAGES[:, :1], TRANSFORMS),
    case("warps of bytes, by inputs", warps("CONSTANT"),
         BYTES, TRANSFORMS, ints([4, 5]), np.float32(9.7)),
    case("every kernel", scaled, IMAGES),
    case("bytes scaled by inputs", lambda *inputs: scaled(*inputs, kernels=["box", "lanczos3"]),
         BYTES, ints([3, 12]), np.float32([0.5, 2]), np.float32([0, 0.5])),
    case("antialiased", lambda x: tf.image.resize(x, [5, 8], antialias=True), floats(1, 37, 20, 2)),
    *[case(f"colour spaces in {dtype.__name__}", conversions, COLORS.astype(dtype))
      for dtype in (np.float16, np.float32, np.float64)],
    case("adjustments", adjustments, COLORS, np.float32(1.9)),
    case("odd colours", lambda x, by: [conversions(x), adjustments(x, by)],
         ODD_COLORS, np.float32(0)),
])  # fmt: skip


@pytest.mark.parametrize(("opset", "count"), [(15, 0), (16, 1), (20, 1)])
def test_grid_sample_is_used_where_the_opset_has_it(opset, count):
    graph = Frozen(lambda *inputs: warps("CONSTANT")(*inputs)[0], IMAGES, TRANSFORMS)
    model = convert(graph.save(), *graph.flags, "--opset", opset)
    assert model.ops["GridSample"] == count
    assert_same(model(*graph.arrays), graph.expected())
