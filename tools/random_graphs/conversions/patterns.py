"""Growers of the other chains that the converter or ONNX Runtime rewrite, and their near misses."""

from __future__ import annotations

import math

from random_graphs.conversions import images, movement
from random_graphs.conversions.arithmetic import clip, condition, product
from random_graphs.conversions.draft import BOOLS, FLOATS, REALS, SIGNED, TensorFlowDraft
from random_graphs.draft import Value


def gelu(d: TensorFlowDraft, x: Value) -> Value:
    if d.chance(0.55):
        if d.chance(0.5):
            inner = d.call("realdiv", x, d.number(x, math.sqrt(2), 1.414, 2))
        else:
            inner = d.times(x, d.number(x, math.sqrt(0.5), 0.707, 1))
        curve = d.call("math.erf", inner)
    else:
        cube = d.call("pow", x, d.number(x, 3, 2)) if d.chance(0.6) else d.times(d.times(x, x), x)
        inner = d.plus(x, d.times(cube, d.number(x, 0.044715, 0.0447, 0.05)))
        curve = d.call("tanh", d.times(inner, d.number(x, math.sqrt(2 / math.pi), 0.8)))
    factors = [d.plus(curve, d.number(x, 1, 2)), d.number(x, 0.5, 0.25), d.usually(x, d.partner(x))]
    first, second, third = (factors[i] for i in d.permutation(3))
    return d.times(d.times(first, second), third)


def swish(d: TensorFlowDraft, x: Value) -> Value:
    inner = d.times(x, d.number(x, 1.702, 1, -1)) if d.chance(0.4) else x
    return d.times(d.usually(x, d.partner(x)), d.call("sigmoid", inner))


def hard_swish(d: TensorFlowDraft, x: Value) -> Value:
    if d.chance(0.3):
        y = clip(d, d.plus(d.times(x, d.number(x, d.choice([0.2, 1 / 6]))), d.number(x, 0.5, 0.4)))
        return d.times(x, y) if d.chance(0.6) else y
    y = d.call(d.usually("nn.relu6", "nn.relu"), d.plus(x, d.number(x, 3, 2)))
    before = d.chance(0.5)
    y = d.times(d.usually(x, d.partner(x)), y) if before else y
    if d.chance(0.5):
        y = d.call("realdiv", y, d.number(x, 6, 5))
    else:
        y = d.times(y, d.number(x, 1 / 6, 0.1667, 0.2))
    return d.times(x, y) if not before and d.chance(0.7) else y


def leaky(d: TensorFlowDraft, x: Value) -> Value:
    slope = d.choice([d.number(x, 0.2, 1.5, -0.5, 0), d.per_channel(x)])
    spelling = d.choice(["maximum", "where", "relus", "halves"])
    if spelling == "maximum":
        return d.either_way(d.usually("maximum", "minimum"), x, d.times(x, slope))
    if spelling == "where":
        is_kept = d.call(d.usually("greater", "greater_equal", "less"), x, d.number(x, 0, 1))
        return d.call("where", is_kept, x, d.times(x, slope))
    if spelling == "relus":
        below = d.call("nn.relu", d.call("negative", x))
    else:
        below = d.call("minimum", x, d.number(x, 0, 1))
    return d.call(d.choice(["add", "subtract"]), d.call("nn.relu", x), d.times(below, slope))


def bounds(d: TensorFlowDraft, x: Value) -> Value:
    for _ in range(d.integer(1, 3)):
        function = d.choice(["nn.relu", "nn.relu6", "clip", "maximum", "minimum"])
        if function == "clip":
            x = clip(d, x)
        elif function.startswith("nn."):
            x = d.call(function, x)
        else:
            x = d.either_way(function, x, d.number(x, d.choice([0, 0, 6, 1, -1])))
    return x


def plain_activation(d: TensorFlowDraft, x: Value) -> Value:
    functions = "nn.relu nn.relu nn.relu6 nn.leaky_relu tanh sigmoid nn.elu nn.selu nn.softplus"
    return d.call(d.choice(functions.split()), x)


def activation(d: TensorFlowDraft, x: Value | None = None) -> Value:
    weights = {gelu: 2, swish: 2, hard_swish: 2, leaky: 2, bounds: 2, plain_activation: 6 * bool(x)}
    grower = d.weighted(weights)
    return grower(d, x or d.operand(REALS if grower is bounds else FLOATS))


def tail(d: TensorFlowDraft) -> None:
    """A function where it saturates, and an op that shows what is left of its digits."""
    x = d.operand(FLOATS)
    functions = "sigmoid tanh math.erfc math.erf nn.softplus nn.softmax math.expm1 exp"
    y = d.call(d.choice(functions.split()), d.times(x, d.number(x, d.choice([1, 4, 10, -10]))))
    d.call(d.choice(["math.log", "acos", "sqrt", "math.reciprocal", "argmax"]), y)


def affine(d: TensorFlowDraft, x: Value) -> Value:
    function = d.choice(["multiply", "multiply", "add", "add", "subtract", "realdiv", "bias"])
    if function == "bias":
        return d.call("nn.bias_add", x, d.weights(x.shape[-1:], x))
    return d.either_way(function, x, d.per_channel(x))


def after_layer(d: TensorFlowDraft, y: Value) -> None:
    if d.chance(0.25):
        y = d.choice([movement.reshape, movement.transpose, movement.expand_or_squeeze])(d, y)
    for _ in range(d.integer(0, 3)):
        can_normalize = y.rank == 4 and y.dtype.name in ("float32", "float16")
        y = images.batch_norm(d, y) if can_normalize and d.chance(0.3) else affine(d, y)
    y = d.plus(y, d.partner(y, constant=0)) if d.chance(0.25) else y
    if d.chance(0.5):
        activation(d, y)


def dense_layer(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS | SIGNED, (2, 2, 3, 3, 4))
    if d.chance(0.5):
        x = d.choice([affine, movement.transpose, movement.reshape])(d, x)
    after_layer(d, product(d, x))


def scaled_product(d: TensorFlowDraft) -> None:
    def scaled(x: Value) -> Value:
        factor = d.number(x, d.choice([2, 3, 0.1, 0.125, 1 / 3]))
        divide = "realdiv" if x.dtype in FLOATS else "truncatediv"
        return d.either_way(d.choice(["multiply", divide]), x, factor) if d.chance(0.6) else x

    x = d.operand(FLOATS | SIGNED, (2, 3, 4))
    other = d.shaped([*x.shape[:-2], x.shape[-1], d.size()], x.dtype)
    scaled(d.call("matmul", scaled(x), scaled(other)))


def transposed_product(d: TensorFlowDraft) -> None:
    """A product can take in a Transpose of its matrix or of its batch, even across a Cast."""
    x = d.operand(REALS, (2, 3, 3, 4))
    *batch, rows, columns = range(x.rank)
    rolled = [*range(1, x.rank - 1), 0, columns]
    x = d.call("transpose", x, d.choice([[*batch, columns, rows], rolled, [*range(1, x.rank), 0]]))
    x = d.cast(x, d.weighted(FLOATS)) if d.chance(0.4) else x
    if d.chance(0.6):
        product(d, x)
    else:
        other_batch = d.choice([[], x.shape[:-2], [2, *x.shape[:-2]]])
        d.call("matmul", d.shaped([*other_batch, d.size(), x.shape[-2]], x.dtype), x)


def window_layer(d: TensorFlowDraft) -> None:
    x = d.image()
    x = affine(d, x) if d.chance(0.25) else x
    if d.chance(0.5):
        other = d.usually([0, 0], [0, 0], [0, 1])
        amounts = [other, [d.integer(0, 2), d.integer(0, 2)], [1, d.integer(0, 1)], other]
        mode, value = d.usually(("CONSTANT", 0), ("REFLECT", 0), ("CONSTANT", -1.5))
        x = d.call("pad", x, amounts, mode, value)
        x = d.cast(x, d.weighted(FLOATS)) if d.chance(0.1) else x
    for _ in range(d.integer(1, 2)):
        x = d.choice([images.convolution, images.convolution, images.pool])(d, x)
    if d.chance(0.15):
        x = d.call(d.choice(["reduce_mean", "reduce_max"]), x, [1, 2], keepdims=d.chance(0.5))
    after_layer(d, x)


def branching_network(d: TensorFlowDraft) -> None:
    """ONNX Runtime keeps channels in blocks of 8 or 16 between convolutions."""

    def convolved(x: Value) -> Value:
        shape = [*d.choice([(1, 1), (3, 3)]), x.shape[-1], d.usually(8, 16, 4, 12)]
        return d.call("nn.conv2d", x, images.filter_for(d, shape, x), 1, "SAME")

    def gate(x: Value) -> Value:
        return d.call("sigmoid", convolved(d.call("reduce_mean", x, [1, 2], keepdims=True)))

    x = convolved(d.image())
    for _ in range(d.integer(1, 3)):
        if d.chance(0.5):
            others = [images.pool, images.resize, images.convolution, images.batch_norm]
            x = d.choice([*others, activation, affine, movement.pad])(d, x)
        elif d.chance(0.25):
            x = d.call("concat", [x, convolved(x)], d.usually(3, 1))
        else:
            other = d.choice([convolved, convolved, gate])(x)
            x = d.either_way(d.choice(["add", "add", "multiply", "subtract"]), x, other)
            x = plain_activation(d, x) if d.chance(0.5) else x


def near_duplicates(d: TensorFlowDraft) -> None:
    """Two steps that differ in one argument at most. Only equal ones may be merged."""
    x = d.operand(FLOATS, (2, 3))
    first, second = d.number(x, 2), d.number(x, 2, 2.001)
    pairs = [
        (f"tf.nn.leaky_relu({x}, 0.2)", f"tf.nn.leaky_relu({x}, {d.choice([0.2, 0.201])})"),
        (f"tf.cumsum({x}, 0)", f"tf.cumsum({x}, 0, reverse={d.chance(0.5)})"),
        (f"tf.reduce_sum({x}, 0)", f"tf.reduce_sum({x}, {d.axis(x)}, {d.chance(0.5)})"),
        (f"tf.subtract({x}, {first})", f"tf.subtract({second}, {x})"),
        (f"tf.multiply({x}, {first})", f"tf.multiply({second}, {x})"),
    ]
    for code in d.choice(pairs):
        d.call("negative", d.add(code))


def reciprocal_times(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS | SIGNED)
    divide = "realdiv" if x.dtype in FLOATS else d.choice(["truncatediv", "math.floordiv"])
    d.times(d.call(divide, d.number(x, 1, 2, -1), x), d.partner(x))


def neutral(d: TensorFlowDraft) -> None:
    x = d.operand(REALS)
    function, value = d.choice([("add", 0), ("subtract", 0), ("multiply", 1), ("truncatediv", 1)])
    function = function.replace("truncate", "real") if x.dtype in FLOATS else function
    x = d.call("abs", x) if d.chance(0.5) else x
    y = d.either_way(
        function, x, d.number(x, value, 1 - value, value + 1e-9, value + 1e-4, value + 1e-50)
    )
    d.call(d.choice(["square", "negative", "shape"]), y)


def negated_condition(d: TensorFlowDraft) -> None:
    x = d.operand(REALS)
    negated = d.call("logical_not", condition(d, x))
    for _ in range(d.integer(1, 2)):
        x = d.call("where", negated, x, d.partner(x))


def cast_chain(d: TensorFlowDraft) -> None:
    x = first = d.operand(REALS | BOOLS)
    for _ in range(d.integer(1, 3)):
        x = d.cast(x, d.weighted(REALS | BOOLS))
        if d.chance(0.25):
            x = d.choice([movement.transpose, movement.reshape, affine])(d, x)
    d.cast(x, first.dtype)


def between_transposes(d: TensorFlowDraft) -> None:
    x = d.image(REALS) if d.chance(0.4) else d.operand(REALS, (2, 3, 4))
    order = d.permutation(x.rank)
    y = d.call("transpose", x, order)
    inner = [affine, activation, movement.pad, movement.join, movement.split, movement.gather]
    inner += [movement.repeat, movement.strided_slice, images.resize, product]
    for _ in range(d.integer(0, 3)):
        if d.chance(0.3):
            function = d.choice(["reduce_sum", "reduce_max", "argmax", "nn.softmax", "cumsum"])
            y = d.call(function, y, d.axis(y))
        else:
            y = d.choice(inner)(d, y)
    back = [order.index(axis) for axis in range(x.rank)]
    d.call("transpose", y, back if y.rank == x.rank and d.chance(0.7) else d.permutation(y.rank))


def pieces(d: TensorFlowDraft) -> None:
    """Gathers and slices that cover an axis, or nearly, as one Split would."""
    x = d.operand(REALS, (1, 2, 3, 4))
    axis = d.integer(0, x.rank - 1)
    size, start, parts = x.shape[axis], 0, []
    while start < size:
        end = d.integer(start + 1, size)
        if end == start + 1 and d.chance(0.7):
            index = d.choice([start, start, [start]])
            parts.append(d.call("gather", x, d.usually(index, 0), axis=axis))
        else:
            step = d.usually("", ":2")
            parts.append(d.add(f"{x}[{':, ' * axis}{d.usually(start, start - size)}:{end}{step}]"))
        start = d.usually(end, end + 1)
    if parts and all(part.rank == x.rank for part in parts):
        d.call("concat", d.usually(parts, parts[::-1]), axis)


def reshape_chain(d: TensorFlowDraft) -> None:
    x = d.operand(REALS)
    for _ in range(d.integer(2, 4)):
        growers = [movement.reshape, movement.reshape, movement.expand_or_squeeze]
        x = d.choice([*growers, movement.transpose, movement.strided_slice])(d, x)


def attention(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS, [3])
    heads, depth = d.integer(1, 2), d.integer(1, 4)
    rows = d.choice([f"{x.shape[0]}, {x.shape[1]}", f"tf.shape({x})[0], tf.shape({x})[1]"])

    def projected(order: list[int]) -> Value:
        y = d.call("matmul", x, d.weights([x.shape[-1], heads * depth], x))
        y = d.call("add", y, d.weights([heads * depth], x))
        y = d.add(f"tf.reshape({y}, [{rows}, {heads}, {depth}])")
        return d.call("transpose", y, order)

    scores = d.call("matmul", projected([0, 2, 1, 3]), projected([0, 2, 3, 1]))
    scores = d.call(d.choice(["realdiv", "multiply"]), scores, d.number(x, math.sqrt(depth), 3))
    if d.chance(0.6):
        hidden = d.random.random([x.shape[0], 1, d.choice([1, x.shape[1]]), x.shape[1]]) < 0.3
        if d.chance(0.6):
            scores = d.plus(scores, d.input((hidden * -1e4).astype(x.dtype)))
        else:
            fill = d.number(x, -1e4 if x.dtype.itemsize == 2 else -1e9, -1e4)
            scores = d.call("where", d.input(hidden), fill, scores)
    y = d.call("matmul", d.call("nn.softmax", scores, d.usually(-1, 2)), projected([0, 2, 1, 3]))
    y = d.call("transpose", y, [0, 2, 1, 3])
    d.add(f"tf.reshape({y}, [{rows}, {heads * depth}])")


GROWERS = {
    activation: 6,
    tail: 1.5,
    dense_layer: 4,
    scaled_product: 1.5,
    transposed_product: 1.5,
    window_layer: 4,
    branching_network: 2,
    near_duplicates: 0.6,
    reciprocal_times: 1,
    neutral: 1.5,
    negated_condition: 1,
    cast_chain: 2,
    between_transposes: 3,
    pieces: 1.2,
    reshape_chain: 1.5,
    attention: 1,
}
