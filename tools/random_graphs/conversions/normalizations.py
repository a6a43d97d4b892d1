"""Growers of the normalizations that the converter or ONNX Runtime fuse, and their near misses."""

from __future__ import annotations

from random_graphs.conversions.arithmetic import product
from random_graphs.conversions.draft import FLOATS, TensorFlowDraft, types
from random_graphs.draft import Value

RANKS = (1, 2, 2, 3, 3, 3, 4)


def squared(d: TensorFlowDraft, x: Value) -> Value:
    spelling = d.weighted({"pow": 3, "square": 1, "multiply": 1})
    if spelling == "pow":
        return d.call("pow", x, d.number(x, 2, 4, 3, 1))
    return d.call("square", x) if spelling == "square" else d.call("multiply", x, x)


def mean(d: TensorFlowDraft, x: Value, axes: list[int]) -> Value:
    function = d.usually("reduce_mean", "reduce_mean", "reduce_sum")
    return d.call(function, x, d.usually(axes, d.axes(x)), keepdims=d.usually(True, True, False))


def with_epsilon(d: TensorFlowDraft, variance: Value) -> Value:
    epsilon = d.number(variance, d.choice([1e-3, 1e-5, 1e-6, 1e-8, 1e-12]), 0, 0.5)
    return d.either_way(d.usually("add", "add", "maximum"), variance, epsilon)


def over_root(d: TensorFlowDraft, x: Value, variance: Value) -> Value:
    spelling = d.weighted({"realdiv": 6, "rsqrt": 2, "reciprocal": 1, "pow": 1})
    if spelling == "rsqrt":
        return d.times(x, d.call("math.rsqrt", variance))
    if spelling == "pow":
        return d.times(x, d.call("pow", variance, d.number(variance, -0.5, 0.5, -1)))
    root = d.call("sqrt", variance)
    if spelling == "reciprocal":
        return d.times(x, d.call("math.reciprocal", root))
    return d.call("realdiv", *d.usually((x, root), (x, root), (root, x)))


def normalized_axes(d: TensorFlowDraft, x: Value) -> list[int]:
    last = list(range(d.integer(0, x.rank - 1), x.rank))
    return d.choice([[-1], [-1], [-1], [x.rank - 1], last, d.axes(x)])


def embedded(d: TensorFlowDraft) -> Value:
    """Words, positions and segments, as BERT starts."""
    dtype, (batch, length, width) = d.dtype(FLOATS), d.shape(3)
    words, positions, segments = (d.constant(d.array([n, width], dtype)) for n in (5, 40, 2))
    x = d.call("gather", words, d.indices([batch, length], 5))
    places = d.choice([f"tf.range(tf.shape({x})[1])", d.indices([1, length], 40)])
    x = d.plus(x, d.add(f"tf.gather({positions}, {places})"))
    if d.chance(0.5):
        x = d.plus(x, d.call("gather", segments, d.indices([batch, length], 2)))
    return x


def source(d: TensorFlowDraft) -> Value:
    """Plain, after a layer, after a skip connection, or cast up as mixed precision does."""
    x = embedded(d) if d.chance(0.08) else d.operand(FLOATS, RANKS)
    if d.chance(0.2):
        x = product(d, x)
    if d.chance(0.35):
        x = d.plus(d.plus(x, d.per_channel(x)) if d.chance(0.5) else x, d.partner(x, constant=0.1))
    return d.cast(x, d.weighted(types(float32=4, float64=1))) if d.chance(0.12) else x


def scale_and_shift(d: TensorFlowDraft, y: Value, chance_of_shift: float) -> None:
    y = d.cast(y, d.weighted(FLOATS)) if d.chance(0.1) else y
    y = d.times(y, d.per_channel(y)) if d.chance(0.85) else y
    if d.chance(chance_of_shift):
        d.either_way(d.usually("add", "subtract"), y, d.per_channel(y))


def layer_norm(d: TensorFlowDraft) -> None:
    x = source(d)
    axes = normalized_axes(d, x)
    centre = mean(d, x, axes)
    centred = d.call("subtract", *d.usually((x, centre), (centre, x), (d.partner(x), centre)))
    again = d.usually(centred, x) if d.chance(0.8) else d.call("subtract", x, centre)
    variance = mean(d, squared(d, again), axes)
    scale_and_shift(d, over_root(d, d.usually(centred, x), with_epsilon(d, variance)), 0.8)


def layer_norm_as_keras(d: TensorFlowDraft) -> None:
    x = source(d)
    axes = normalized_axes(d, x)
    centre = mean(d, x, axes)
    if d.chance(0.75):
        variance = mean(d, d.call("math.squared_difference", x, d.usually(centre, x)), axes)
    else:
        variance = d.call("subtract", mean(d, squared(d, x), axes), squared(d, centre))
    factor = d.times(d.call("math.rsqrt", with_epsilon(d, variance)), d.per_channel(x))
    shift = d.call(d.usually("subtract", "add"), d.per_channel(x), d.times(centre, factor))
    d.plus(d.times(x, factor), shift)


def rms_norm(d: TensorFlowDraft) -> None:
    x = source(d)
    variance = with_epsilon(d, mean(d, squared(d, x), normalized_axes(d, x)))
    scale_and_shift(d, over_root(d, d.usually(x, x, d.partner(x)), variance), 0.2)


def unit_length(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS, RANKS)
    total = d.call("reduce_sum", squared(d, x), normalized_axes(d, x), keepdims=True)
    over_root(d, x, d.call("maximum", total, d.number(x, 1e-12, 1e-3)))


def spelled_softmax(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS, RANKS)
    axis = d.choice([-1, d.axis(x)])
    if d.chance(0.7):
        x = d.call("subtract", x, d.call("reduce_max", x, axis, keepdims=True))
    powers = d.call("exp", x)
    total = d.call("reduce_sum", powers, d.usually(axis, d.axis(x)), d.usually(True, False))
    d.call("realdiv", powers, total)


GROWERS = {
    layer_norm: 6,
    layer_norm_as_keras: 2,
    rms_norm: 5,
    unit_length: 0.5,
    spelled_softmax: 0.5,
}
