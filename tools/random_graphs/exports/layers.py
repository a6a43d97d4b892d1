"""Products, convolutions, pools, normalizations and recurrent layers."""

from __future__ import annotations

from typing import Any

import numpy as np

from random_graphs.draft import Value
from random_graphs.exports.draft import FLOATS, OnnxDraft

IMAGE_RANKS = (3, 4, 4, 4, 4, 5)


def image(d: OnnxDraft) -> Value:
    # ONNX Runtime has few windows for other types, and the reference is slow.
    dtypes = [np.float32] if d.chance(0.8) else FLOATS
    return d.tensor(dtypes, IMAGE_RANKS, lambda x: 0 not in x.shape[1:] and x.array.size < 1000)


def window(d: OnnxDraft, x: Value, may_dilate: bool) -> dict[str, Any]:
    kernel = [d.integer(1, min(size, 3)) for size in x.shape[2:]]
    settings: dict[str, Any] = {"kernel_shape": kernel}
    settings["strides"] = [d.choice([1, 1, 2]) for _ in kernel]
    if d.chance(0.2) and all(n >= stride for n, stride in zip(kernel, settings["strides"])):
        settings["auto_pad"] = d.choice(["SAME_UPPER", "SAME_LOWER"])
        return settings
    if d.chance(0.6):
        settings["pads"] = [d.integer(0, n - 1) for n in kernel * 2]
    if may_dilate and d.chance(0.2):
        settings["dilations"] = [1 + (2 * n <= size) for n, size in zip(kernel, x.shape[2:])]
    return settings


def convolution(d: OnnxDraft, x: Value | None = None) -> Value:
    x = x or image(d)
    settings = window(d, x, may_dilate=True)
    channels = x.shape[1]
    group = d.choice([1, 1, channels, 2 - channels % 2])
    count = group * d.integer(1, 3)
    kernel = d.weights([count, channels // group, *settings["kernel_shape"]], x)
    bias = d.weights([count], x) if d.chance(0.7) else None
    return d.op("Conv", x, kernel, bias, group=group, **settings)


def transposed_convolution(d: OnnxDraft) -> None:
    x = d.tensor([np.float32], IMAGE_RANKS, lambda x: 0 not in x.shape[1:])
    settings = window(d, x, may_dilate=True)
    group, count = d.choice([1, 1, x.shape[1]]), d.integer(1, 3)
    kernel = d.weights([x.shape[1], count, *settings["kernel_shape"]], x)
    bias = d.weights([count * group], x) if d.chance(0.5) else None
    d.op("ConvTranspose", x, kernel, bias, group=group, **settings)


def pool(d: OnnxDraft) -> None:
    x = image(d)
    if d.chance(0.2):
        d.require(x.dtype == np.float32)
        d.op(d.choice(["GlobalAveragePool", "GlobalMaxPool"]), x)
        return
    op = d.choice(["MaxPool", "AveragePool"])
    settings = window(d, x, may_dilate=op == "MaxPool")
    if d.opset >= 22 and "auto_pad" not in settings:
        settings["ceil_mode"] = d.flag()
    d.op(op, x, count_include_pad=d.flag() if op == "AveragePool" else None, **settings)


def resize(d: OnnxDraft) -> None:
    x = d.tensor([np.float32], [4], lambda x: 0 not in x.shape)
    d.require(d.opset >= 13)
    mode = d.choice(["nearest", "linear", "linear", "cubic"])
    mapping = d.choice(["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"])
    settings: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": mapping}
    if mode == "nearest" or d.chance(0.5):
        # Other scales put a nearest neighbour at the mercy of rounding.
        scales = np.array([1, 1, d.choice([1, 2, 3]), d.choice([2, 4])], np.float32)
        d.op("Resize", x, scales=scales, **settings)
    else:
        d.op("Resize", x, sizes=[*x.shape[:2], d.integer(2, 9), d.integer(2, 9)], **settings)


def product(d: OnnxDraft) -> Value:
    dtypes = FLOATS if d.keeps_to_tflite else [*FLOATS, np.int32, np.int64]
    x = d.tensor(dtypes, (1, 2, 2, 2, 3, 3, 4, 4, 5))
    batch = [d.choice([1, n]) for n in x.shape[:-2]] if d.chance(0.4) else []
    shape = [*batch, x.shape[-1], d.size()] if d.chance(0.9) else x.shape[-1:]
    return d.op("MatMul", x, d.weights(shape, x) if d.chance(0.6) else d.operand(shape, x.dtype, 0))


def dense(d: OnnxDraft) -> Value:
    x = d.tensor(ranks=[2] if d.opset < 29 else [1, 2, 3])
    turns_x, turns_weights, count = d.flag(), d.flag(), d.size()
    shape = [x.shape[-2 if turns_x and x.rank > 1 else -1], count]
    weights = d.weights(shape[::-1] if turns_weights else shape, x)
    bias = d.weights(d.choice([[count], [count], [1], []]), x)
    alpha, beta = (d.choice([None, None, 0.5]) for _ in range(2))
    return d.op(
        "Gemm", x, weights, bias, transA=turns_x, transB=turns_weights, alpha=alpha, beta=beta
    )


def einsum(d: OnnxDraft) -> None:
    x = d.tensor(ranks=[2, 3, 4])
    sizes = dict(zip("abcd", x.shape), e=d.size())
    first = "abcd"[: x.rank]
    second = "".join(d.random.permutation([*(n for n in first if d.chance(0.6)), "e"]))
    result = "".join(n for n in d.random.permutation(list(sizes)) if d.chance(0.6))
    y = d.operand([sizes[label] for label in second], x.dtype)
    d.op("Einsum", x, y, equation=f"{first},{second}->{result}")


def batch_normalization(d: OnnxDraft, x: Value | None = None) -> Value:
    x = x or d.tensor([np.float32], range(2, 6))
    scale, shift, mean = (d.weights(x.shape[1:2], x) for _ in range(3))
    variance = d.constant(d.random.uniform(0.1, 2, x.shape[1]), x.dtype)
    return d.op("BatchNormalization", x, scale, shift, mean, variance)


def normalization(d: OnnxDraft) -> None:
    x = d.tensor(ranks=range(2, 6), fits=lambda x: 0 not in x.shape[1:])
    axis = d.integer(1, x.rank - 1)
    op = d.choice(["Layer", "Layer", "RMS", "Instance", "Lp"]) + "Normalization"
    if op == "LpNormalization":
        d.op(op, x, axis=axis, p=d.integer(1, 2))
    elif op == "InstanceNormalization":
        d.require(x.rank > 2)
        d.op(op, x, d.weights(x.shape[1:2], x), d.weights(x.shape[1:2], x))
    else:
        shift = d.weights(x.shape[axis:], x) if op == "LayerNormalization" else None
        d.op(op, x, d.weights(x.shape[axis:], x), shift, axis=axis)


def attention(d: OnnxDraft) -> None:
    queries = d.tensor([np.float32], [4], lambda x: 0 not in x.shape)
    batch, heads, length, size = queries.shape
    shape = [batch, d.choice([1, heads]), d.integer(1, 5), size]
    keys, values = (d.operand(shape, queries.dtype, constant=0.2) for _ in range(2))
    mask = d.operand([length, shape[2]], d.choice([np.bool_, np.float32]))
    window = d.integer(-1, 2) if d.opset >= 25 else None
    inputs = [queries, keys, values, mask if d.chance(0.5) else None]
    d.op("Attention", *inputs, is_causal=d.flag(), left_window_size=window)


def recurrent(d: OnnxDraft) -> None:
    x = d.tensor([np.float32], [3], lambda x: 0 not in x.shape)
    op, gates = d.choice([("LSTM", 4), ("GRU", 3), ("RNN", 1)])
    direction = d.choice(["forward", "reverse", "bidirectional"])
    count, size = 1 + (direction == "bidirectional"), d.integer(1, 4)
    shapes = [[gates * size, x.shape[2]], [gates * size, size], [2 * gates * size]]
    weights = [d.weights([count, *shape], x) for shape in shapes]
    options = {"linear_before_reset": d.flag()} if op == "GRU" else {}
    d.several(op, 2, x, *weights, hidden_size=size, direction=direction, **options)


GROWERS = {
    convolution: 4,
    transposed_convolution: 1,
    pool: 3,
    resize: 1.5,
    product: 4,
    dense: 2,
    einsum: 1,
    batch_normalization: 1,
    normalization: 2.5,
    attention: 1,
    recurrent: 0.7,
}
