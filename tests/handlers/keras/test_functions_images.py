"""Nodes of keras.ops.image, and convolutions and pools as functions."""

import numpy as np
from harness.graphs import floats
from harness.keras_cases import keras_test
from harness.keras_functions import ops_case

PIXELS = np.random.default_rng(0).random((2, 6, 8, 3), np.float32)
FIRST = {"data_format": "channels_first"}
CORNERS = np.float32([[0, 0], [7, 0], [0, 5], [7, 5]])


def convolutions(ops, x):
    return [
        ops.conv(x, floats(3, 2, 3, 4), 2, "same"),
        ops.conv(x[:, 0], floats(2, 3, 2), dilation_rate=2),
        ops.conv_transpose(x, floats(3, 3, 2, 3), 2, "same"),
        ops.depthwise_conv(x, floats(3, 3, 3, 2), padding="same"),
        ops.separable_conv(x, floats(2, 2, 3, 2), floats(1, 1, 6, 4), 2),
    ]


def pools(ops, x):
    return [
        ops.max_pool(x, 2),
        ops.average_pool(x, (3, 2), 2, "same"),
        ops.max_pool(x[:, 0], 2, 1, **FIRST),
        ops.adaptive_average_pool(x, (3, 2)),
        ops.adaptive_max_pool(x, 2),
    ]


def patches(ops, x):
    planes = ops.transpose(x, (0, 3, 1, 2))
    grid = {"kernel_size": (2, 3), "dilation": (2, 1), "padding": 1, "stride": 2}
    unfolded = ops.unfold(planes, **grid)
    overlapping = ops.image.extract_patches(x, 3, 2, padding="same")
    tiles = ops.image.extract_patches(planes, (2, 4), **FIRST)
    return [
        unfolded,
        ops.fold(unfolded, (6, 8), **grid),
        overlapping,
        tiles,
        ops.image.reconstruct_patches(overlapping * 2, 3, (6, 8), 2, "same"),
        ops.image.reconstruct_patches(tiles, (2, 4), **FIRST),
        ops.image.extract_patches_3d(x[..., None], 2),
        ops.depth_to_space(ops.space_to_depth(x, 2)[..., ::-1], 2),
        ops.space_to_depth(planes, 2, **FIRST),
    ]


def resizes(ops, x):
    resize = ops.image.resize
    return [
        resize(x, (9, 5)),
        resize(x[0], (3, 4), "nearest"),
        resize(x, (4, 4), "bicubic", antialias=True, crop_to_aspect_ratio=True),
        resize(x, (5, 5), pad_to_aspect_ratio=True, fill_value=0.5),
        resize(x, (4, 2), **FIRST),
        resize(ops.cast(x * 255, "uint8"), (3, 4)),
    ]


def warps(ops, x):
    shear = np.float32([1, 0.2, -0.7, 0.1, 0.9, 0.4, 0, 0])
    scale, shift = np.float32([1.5, 0.6]), np.float32([0.3, -1])
    return [
        ops.image.affine_transform(x, shear, fill_value=1),
        ops.image.affine_transform(x[0], shear, "nearest", "reflect"),
        ops.image.perspective_transform(x[0], CORNERS, CORNERS * 0.9 + 0.3),
        ops.image.scale_and_translate(x[0], (9, 5, 3), scale, shift, (0, 1), "cubic"),
    ]


def mapped_coordinates(ops, x, points):
    modes = ("constant", "nearest", "wrap", "mirror", "reflect")
    return [
        ops.image.map_coordinates(x, points, order, mode, 2) for mode in modes for order in (0, 1)
    ]


test_images = keras_test(
    ops_case("convolutions", convolutions, PIXELS),
    ops_case("pools", pools, PIXELS),
    ops_case("patches", patches, PIXELS),
    ops_case("resizes", resizes, PIXELS, needs=11),
    ops_case("warps", warps, PIXELS, needs=11),
    ops_case(
        "mapped_coordinates", mapped_coordinates, floats(3, 4), floats(2, 9) * 5, free=(), needs=11
    ),
    ops_case(
        "colors_and_borders",
        lambda ops, x: [
            ops.image.rgb_to_grayscale(x),
            ops.image.rgb_to_hsv(x),
            ops.image.hsv_to_rgb(x[0]),
            ops.image.pad_images(x, 1, 2, target_height=9, target_width=10),
            ops.image.pad_images(x, None, 0, 1, 2, target_height=11, **FIRST),
            ops.image.crop_images(x, 1, None, 2, 1, target_width=4),
        ],
        PIXELS,
        needs=9,
    ),
    ops_case(
        "filters",
        lambda ops, x: [
            ops.image.gaussian_blur(x, (3, 4), (0.8, 2.0)),
            ops.image.sobel_edges(x),
            ops.image.ssim(x, x * x, filter_size=3),
        ],
        PIXELS,
    ),
)
