"""Growers of one convolution, pool, resize or other op on images."""

from __future__ import annotations

import numpy as np

from random_graphs.conversions.draft import FLOATS, REALS, TensorFlowDraft
from random_graphs.draft import Value


def padding(d: TensorFlowDraft) -> str:
    return d.choice(["SAME", "VALID"])


def filter_for(d: TensorFlowDraft, shape: list[int], x: Value) -> Value:
    """The converter needs its shape, as docs/ops.md says."""
    array = d.random.standard_normal(shape).astype(x.dtype)
    return d.input(array, may_be_free=False) if d.chance(0.1) else d.constant(array)


def convolution(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.image(rank=d.choice([4, 4, 4, 4, 3, 5]))
    window = [d.integer(1, min(3, max(size, 1))) for size in x.shape[1:-1]]
    channels, filters = x.shape[-1], d.choice([1, 2, 3, 4, 8, x.shape[-1] or 1])
    stride, dilation = d.choice([(1, 1), (1, 1), (2, 1), (3, 1), (1, 2)])
    if any((width - 1) * dilation >= size for width, size in zip(window, x.shape[1:])):
        dilation = 1
    kind = d.weighted({"plain": 6, "depthwise": 2, "transposed": 1, "grouped": 0.5})
    if x.rank != 4:
        weights = filter_for(d, [*window, channels, filters], x)
        return d.call("nn.convolution", x, weights, stride, padding(d))
    if kind == "depthwise":
        weights = filter_for(d, [*window, channels, d.integer(1, 2)], x)
        strides = [1, stride, stride, 1]
        return d.call("nn.depthwise_conv2d", x, weights, strides, padding(d), None, [dilation] * 2)
    if kind == "transposed":
        shape = [x.shape[0], x.shape[1] * stride, x.shape[2] * stride, filters]
        weights = filter_for(d, [*window, filters, channels], x)
        return d.call("nn.conv2d_transpose", x, weights, shape, stride, "SAME")
    if kind == "grouped" and channels % 2 == 0:
        x = d.call("ensure_shape", x, [None, None, None, channels])
        channels, filters = channels // 2, filters * 2
    explicit = [[0, 0], [d.integer(0, 2), 1], [1, d.integer(0, 1)], [0, 0]]
    weights = filter_for(d, [*window, channels, filters], x)
    pads = explicit if d.chance(0.1) else padding(d)
    return d.call("nn.conv2d", x, weights, stride, pads, dilations=dilation)


def pool(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.image(rank=d.choice([4, 4, 4, 4, 3, 5]))
    window = [d.integer(1, min(3, max(size, 1))) for size in x.shape[1:-1]]
    function = f"nn.{d.choice(['max', 'avg'])}_pool{min(max(x.rank - 2, 1), 3)}d"
    return d.call(function, x, d.usually(window, x.shape[1:-1]), d.integer(1, 3), padding(d))


def resize(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.image(REALS)
    kind = d.weighted({"Bilinear": 4, "NearestNeighbor": 4, "Bicubic": 1, "Area": 1})
    size = d.choice([[2 * n for n in x.shape[1:3]], [d.integer(1, 9), d.integer(1, 9)]])
    modes = ["", "align_corners"] + ["half_pixel_centers"] * 2 * (kind != "Area")
    options = {mode: True for mode in [d.choice(modes)] if mode}
    return d.call(f"raw_ops.Resize{kind}", images=x, size=d.argument(size), **options)


def batch_norm(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.image()
    single = np.dtype(np.float32)
    scale, offset, mean = (d.shaped(x.shape[-1:], single, constant=0.95) for _ in range(3))
    variance = d.constant(d.random.uniform(0, 2, x.shape[-1:]) ** 4, single)
    return d.add(
        f"tf.compat.v1.nn.fused_batch_norm({x}, {scale}, {offset}, {mean}, {variance}, "
        f"{d.choice([1e-3, 2e-5])}, is_training=False)[0]"
    )


def blocks(d: TensorFlowDraft) -> None:
    x = d.image(REALS)
    spare = [[0, size % 2] for size in x.shape[1:3]]
    window = [1, 2, d.integer(1, 2), 1]
    forms = [
        f"tf.nn.space_to_depth({x}, 2)",
        f"tf.nn.depth_to_space({x}, 2)",
        f"tf.space_to_batch({x}, [2, 2], {spare})",
        f"tf.batch_to_space({x}, [1, 2], [[0, 0], [0, 1]])",
        f"tf.image.extract_patches({x}, {window}, {window}, [1, 1, 1, 1], {padding(d)!r})",
    ]
    d.add(d.choice(forms))


def response_norm(d: TensorFlowDraft) -> None:
    d.call("nn.lrn", d.image(FLOATS), d.integer(1, 2), 1.0, d.choice([1e-4, 0.5]), 0.75)


GROWERS = {convolution: 3, pool: 2, resize: 2, batch_norm: 0.6, blocks: 1.2, response_norm: 0.2}
