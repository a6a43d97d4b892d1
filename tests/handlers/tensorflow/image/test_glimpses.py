"""Glimpses, drawn boxes, and other ops that take positions in images."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives
from harness.op_cases import case, cases_test, retired

raw = tf.raw_ops
IMAGES = floats(5, 6, 7, 3)
OFFSETS = np.float32([[0, 0], [0.5, -0.7], [-1, 1], [2.5, -1.5], [40, -40]])
# Inside, across two edges, outside, upside down, and a line.
BOXES = np.float32([[0.2, 0.2, 0.9, 0.7], [-0.5, 0.4, 0.6, 1.5], [1.3, 0, 2, 1], [0.9, 0, 0.1, 1],
                    [0.5, 0, 0.5, 1]])  # fmt: skip


def glimpses(x, size, offsets):
    return [
        op(input=x, size=size, offsets=offsets, centered=centered, normalized=normalized,
           uniform_noise=False, noise="zero")
        for op in (raw.ExtractGlimpse, raw.ExtractGlimpseV2)
        for centered in (True, False)
        for normalized in (True, False)
    ]  # fmt: skip


def noises(x):
    offsets = [[0.2, 0.1], [9.0, 9.0]]
    return [
        tf.image.extract_glimpse(x, [30, 30], offsets, noise=n) for n in ("uniform", "gaussian")
    ]


def drawn(x, boxes, colors):
    return [
        raw.DrawBoundingBoxes(images=x, boxes=boxes),
        raw.DrawBoundingBoxes(images=x, boxes=boxes[:, :0]),
        tf.image.draw_bounding_boxes(x, boxes, colors),
        tf.image.draw_bounding_boxes(x[..., :1], boxes, colors[:0]),
    ]


def by_overlaps(overlaps, scores, most):
    return [
        tf.image.non_max_suppression_overlaps(overlaps, scores, most, limit, lowest)
        for limit, lowest in [(0.5, -np.inf), (1.0, 0.0), (0.5, 9.0)]
    ]


def old_contrast(x):
    return retired(
        raw.AdjustContrast, 1, images=x, contrast_factor=1.7, min_value=10.0, max_value=200.0
    )


test_positions = cases_test([
    case("glimpses", glimpses, IMAGES, ints([3, 8]), OFFSETS),
    case("noise", noises, IMAGES[:2] * np.float32([1, 5, 0.1]) + 2, draws=2),
    case("boxes", drawn, IMAGES[:2], np.stack([np.tile(BOXES, (3, 1))[:11], floats(11, 4)]),
         positives(2, 4)),
    case("overlaps", by_overlaps, np.round(floats(20, 20) * 2) / 2, np.round(floats(20)), ints(6)),
    case("old contrast", old_contrast, (positives(2, 3, 4, 3) * 60).astype(np.uint8)),
])  # fmt: skip
