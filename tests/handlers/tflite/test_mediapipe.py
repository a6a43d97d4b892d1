"""MediaPipe's custom operators. LiteRT lacks them, so NumPy says what each one means."""

import functools
import itertools

import numpy as np
from harness.graphs import floats
from harness.tflite_cases import case, cases_test
from harness.tflite_operands import const

SAME, VALID = 1, 2
IMAGE = floats(2, 5, 6, 3)


def transposed_conv(padding, strides, x, filters, bias):
    sizes, kernel = np.array(x.shape[1:3]), np.array(filters.shape[1:3])
    full = np.zeros((len(x), *((sizes - 1) * strides + kernel), len(bias)), np.float32)
    for place in np.ndindex(*sizes):
        top, left = np.multiply(place, strides)
        patch = np.einsum("nc,ohwc->nhwo", x[:, place[0], place[1]], filters)
        full[:, top : top + kernel[0], left : left + kernel[1]] += patch
    cut = np.maximum(kernel - 1 - (sizes - 1) % strides, 0) * (padding == SAME)
    rows, columns = (slice(n // 2, size - (n - n // 2)) for n, size in zip(cut, full.shape[1:3]))
    return [full[:, rows, columns] + bias]


def pool_with_positions(padding, strides, kernel, limits, x):
    if padding == SAME:
        totals = [max(k - 1 - (n - 1) % s, 0) for n, k, s in zip(x.shape[1:], kernel, strides)]
        pads = [(0, 0), *((n // 2, n - n // 2) for n in totals), (0, 0)]
        x = np.pad(x, pads, constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(x, kernel, (1, 2))
    windows = windows[:, :: strides[0], :: strides[1]]
    windows = windows.reshape(*windows.shape[:4], -1)
    return [np.clip(windows.max(-1), *limits), np.float32(windows.argmax(-1) + 0.1)]


def unpool(kernel, x, positions):
    y = np.zeros(np.multiply(x.shape, (1, *kernel, 1)), np.float32)
    for (image, row, column, channel), position in np.ndenumerate(positions):
        down, right = divmod(int(position), kernel[1])
        place = (image, row * kernel[0] + down, column * kernel[1] + right, channel)
        y[place] = x[image, row, column, channel]
    return [y]


def struct(padding, *pairs, activation=0):
    """Each pair is (height, width), and is stored with the width first."""
    return np.int32([padding, *np.ravel([pair[::-1] for pair in pairs]), activation]).tobytes()


ACTIVATIONS = {0: (-np.inf, np.inf), 1: (0, np.inf), 2: (-1, 1), 3: (0, 6)}

test_layers = cases_test(
    [
        *(
            case(
                f"Convolution2DTransposeBias {padding} {strides} {kernel}",
                IMAGE,
                const(floats(4, *kernel, 3)),
                const(floats(4)),
                raw_options=struct(padding, strides),
                reference=functools.partial(transposed_conv, padding, strides),
            )
            for padding, (strides, kernel) in itertools.product(
                (SAME, VALID), (((2, 2), (2, 2)), ((2, 3), (4, 3)))
            )
        ),
        *(
            case(
                f"MaxPoolingWithArgmax2D {padding} {strides} {activation}",
                np.round(3 * IMAGE),
                gives=[np.float32] * 2,
                raw_options=struct(padding, strides, kernel, activation=activation),
                reference=functools.partial(
                    pool_with_positions, padding, strides, kernel, ACTIVATIONS[activation]
                ),
            )
            for padding, strides, kernel, activation in (
                (SAME, (2, 2), (2, 2), 0),
                (SAME, (1, 2), (3, 4), 1),
                (VALID, (2, 1), (2, 3), 2),
                (VALID, (2, 2), (2, 2), 3),
            )
        ),
        *(
            case(
                f"MaxUnpooling2D {kernel}",
                IMAGE,
                np.float32(np.int32(99 * IMAGE) % np.prod(kernel) + 0.1),
                raw_options=struct(SAME, kernel, kernel),
                reference=functools.partial(unpool, kernel),
            )
            for kernel in ((2, 2), (2, 3))
        ),
    ]
)


def sample(image, x, y):
    """Each pixel counts by how near it is, so those outside the image count as 0."""
    down, across = (
        np.maximum(1 - np.abs(place[..., None] - np.arange(size)), 0)
        for place, size in zip((y, x), image.shape)
    )
    return np.float32(np.einsum("...h,...w,hwc->...c", down, across, image))


def resample(images, points):
    return [np.stack([sample(image, *np.moveaxis(xy, -1, 0)) for image, xy in zip(images, points)])]


def transform_points(points, matrix):
    moved = points[..., :2] @ matrix[0, :2, :2].T + matrix[0, :2, 3]
    return [np.concatenate([moved, points[..., 2:]], -1)]


def transform_image(image, matrix):
    centres = np.stack(np.meshgrid(np.arange(7), np.arange(4)), -1) + 0.5
    points = transform_points(centres, matrix)[0] - 0.5
    is_inside = np.all((points >= 0) & (points <= np.array(image.shape[2:0:-1]) - 1), -1)
    return [resample(image, points[None])[0] * is_inside[..., None]]


CROP = {
    "left_rotation_idx": 1,
    "right_rotation_idx": 4,
    "target_rotation_radians": 0.3,
    "subset_idxs": [0, 2, 3, 4],
    "output_height": 4,
    "output_width": 7,
    "scale_x": 1.5,
    "scale_y": 1.25,
}


def crop_matrix(landmarks):
    """With points as complex numbers, a turn is a product."""
    points = landmarks.reshape(-1, 3)[:, :2] @ [1, 1j]
    line = points[CROP["right_rotation_idx"]] - points[CROP["left_rotation_idx"]]
    back = np.exp(1j * (np.angle(line) - CROP["target_rotation_radians"]))
    upright = points[CROP["subset_idxs"]] / back
    centre = complex(*((part.min() + part.max()) / 2 for part in (upright.real, upright.imag)))
    width, height = np.ptp(upright.real) * CROP["scale_x"], np.ptp(upright.imag) * CROP["scale_y"]
    corner = centre - complex(width, height) / 2
    columns = back * np.array(
        [width / CROP["output_width"], 1j * height / CROP["output_height"], 0, corner]
    )
    return [np.float32([[columns.real, columns.imag, [0, 0, 1, 0], [0, 0, 0, 1]]])]


MATRIX = np.float32([[[0.9, -0.3, 5, 0.4], [0.25, 1.1, 6, -0.7], [0, 0, 1, 0], [0, 0, 0, 1]]])

test_landmarks = cases_test(
    [
        case("Resampler", IMAGE, 3 * floats(2, 5, 6, 2) + 2, reference=resample),
        case(
            "TransformTensorBilinear",
            IMAGE[:1],
            MATRIX,
            version=2,
            reference=transform_image,
            output_height=4,
            output_width=7,
            mode="bilinear",
        ),
        *(
            case(
                f"TransformLandmarks {n}",
                floats(1, 5, n),
                MATRIX,
                version=2,
                reference=transform_points,
                fixed=(-1,),
            )
            for n in (2, 3)
        ),
        *(
            case(
                f"Landmarks2TransformMatrix {shape}",
                floats(*shape),
                version=2,
                reference=crop_matrix,
                **CROP,
            )
            for shape in ((1, 6, 3), (1, 1, 18))
        ),
    ]
)
