"""Growers of one elementwise op, reduction, search or product."""

from __future__ import annotations

from random_graphs.conversions.draft import (
    ALL_TYPES,
    BOOLS,
    COMPLEX,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    SIGNED,
    TensorFlowDraft,
    Types,
    types,
)
from random_graphs.direction import Rejected
from random_graphs.draft import Value


def functions(*rows: tuple[Types, str]) -> list[tuple[str, Types]]:
    return [(name, allowed) for allowed, names in rows for name in names.split()]


UNARY = functions(
    (FLOATS | COMPLEX, "exp tanh sigmoid sqrt math.log math.reciprocal"),
    (FLOATS, "tanh sigmoid math.rsqrt math.log math.log1p math.expm1 math.erf math.erfc"),
    (FLOATS, "sin cos tan asin acos atan sinh cosh asinh acosh atanh math.lgamma math.digamma"),
    (FLOATS, "floor math.ceil round math.rint math.is_finite math.log_sigmoid"),
    (FLOATS, "nn.elu nn.selu nn.softplus nn.softsign nn.leaky_relu"),
    (FLOATS | SIGNED | COMPLEX, "negative abs sign square"),
    (REALS, "nn.relu nn.relu6 square"),
    (INTEGERS, "bitwise.invert raw_ops.PopulationCount as_string"),
    (COMPLEX, "math.real math.imag math.conj math.angle signal.fft"),
    (BOOLS, "logical_not"),
    (ALL_TYPES, "identity stop_gradient zeros_like"),
)
BINARY = functions(
    (NUMBERS, "add subtract multiply " * 4),
    (FLOATS | COMPLEX, "realdiv realdiv math.divide_no_nan"),
    (FLOATS, "pow atan2 math.xlogy math.xdivy math.multiply_no_nan complex"),
    (REALS, "maximum minimum maximum minimum math.squared_difference"),
    (REALS, "math.floordiv math.floormod truncatediv truncatemod"),
    (REALS, "less less_equal greater greater_equal"),
    (ALL_TYPES, "equal not_equal"),
    (INTEGERS, "bitwise.bitwise_and bitwise.bitwise_or bitwise.bitwise_xor"),
    (BOOLS, "logical_and logical_or"),
)
REDUCTIONS = functions(
    (NUMBERS, "reduce_sum reduce_sum reduce_mean reduce_mean reduce_prod"),
    (REALS, "reduce_max reduce_min math.count_nonzero"),
    (FLOATS, "reduce_logsumexp math.reduce_variance math.reduce_euclidean_norm"),
    (BOOLS, "reduce_any reduce_all"),
)
EQUATIONS = """
    ij,jk->ik ij,kj->ik bij,bjk->bik bij,jk->bik bij,bkj->bki ij,ij->i i,j->ij ijk,ik->ij
    bqhd,bkhd->bhqk abc,cde->abde abcd,cde->abe ij,jk->k ij->ji ijk->j ii->i
"""


def unary(d: TensorFlowDraft) -> None:
    function, allowed = d.choice(UNARY)
    x = d.operand(allowed)
    d.call(function, x=x) if function.startswith("raw_ops") else d.call(function, x)


def binary(d: TensorFlowDraft) -> None:
    function, allowed = d.choice(BINARY)
    x = d.operand(allowed)
    d.either_way(function, x, d.partner(x))


def power(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS | SIGNED)
    d.call("pow", x, d.number(x, d.choice([2, 2, 3, 4, 0, 1, 0.5, -0.5, -1, -2, 7])))


def shift(d: TensorFlowDraft) -> None:
    x = d.operand(INTEGERS)
    bits = d.random.integers(0, 8 * x.dtype.itemsize, d.broadcast_shape(x)).astype(x.dtype)
    function = d.choice(["bitwise.left_shift", "bitwise.right_shift"])
    d.call(function, x, d.constant_or_input(bits))


def add_n(d: TensorFlowDraft) -> None:
    x = d.operand(NUMBERS)
    d.call("add_n", [x, *(d.shaped(x.shape, x.dtype) for _ in range(d.integer(1, 3)))])


def clip(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(REALS)
    low, high = d.choice([(0, 6), (0, 1), (-1, 1), (1, 5), (-3, -1), (-2.5, 100)])
    if x.dtype.kind == "u" and low < 0:
        raise Rejected("the type has no such bound")
    return d.call("clip_by_value", x, d.constant(low, x.dtype), d.constant(high, x.dtype))


def fake_quantization(d: TensorFlowDraft) -> None:
    low, high = d.choice([(-6, 6), (0, 6), (-1, 2.5), (0.5, 3)])
    x = d.operand(types(float32=1))
    d.call(
        "quantization.fake_quant_with_min_max_args", x, low, high, d.choice([8, 4]), d.chance(0.3)
    )


def condition(d: TensorFlowDraft, x: Value) -> Value:
    if x.dtype in REALS and d.chance(0.6):
        return d.call(d.choice(["less", "greater", "greater_equal", "equal"]), x, d.partner(x))
    return d.shaped(d.broadcast_shape(x), next(iter(BOOLS)), constant=0.2)


def select(d: TensorFlowDraft) -> None:
    x = d.operand(ALL_TYPES)
    d.call("where", condition(d, x), *d.choice([(x, d.partner(x)), (d.partner(x), x)]))


def cast(d: TensorFlowDraft) -> None:
    d.cast(d.operand(NUMBERS | BOOLS), d.weighted(NUMBERS | BOOLS))


def reduction(d: TensorFlowDraft) -> None:
    function, allowed = d.choice(REDUCTIONS)
    x = d.operand(allowed)
    axes = None if d.chance(0.12) or not x.rank else d.argument(d.usually(d.axes(x), d.axes(x), []))
    d.call(function, x, axes, keepdims=d.chance(0.5))


def running(d: TensorFlowDraft) -> None:
    x = d.operand(REALS)
    function = d.choice(["cumsum", "cumsum", "math.cumprod"])
    d.call(function, x, d.axis(x), exclusive=d.chance(0.3), reverse=d.chance(0.3))


def softmax(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS)
    d.call(d.choice(["nn.softmax", "nn.log_softmax"]), x, d.choice([-1, d.axis(x)]))


def ranking(d: TensorFlowDraft) -> None:
    x = d.operand(REALS, (1, 2, 3, 4))
    function = d.choice(["argmax", "argmin", "math.top_k", "sort"])
    if function == "math.top_k":
        d.call_several(function, x, d.argument(d.integer(0, x.shape[-1])))
    else:
        d.call(function, x, d.axis(x))


def segments(d: TensorFlowDraft) -> None:
    x = d.operand(REALS, (1, 2, 3))
    count = d.integer(1, 4)
    function = "math.unsorted_segment_" + d.choice(["sum", "sum", "max", "min", "prod"])
    d.call(function, x, d.indices(x.shape[:1], count, lowest=-1), count)


def product(d: TensorFlowDraft, x: Value | None = None) -> Value:
    x = x or d.operand(FLOATS | SIGNED | COMPLEX, (2, 2, 2, 3, 3, 4))
    if x.rank < 2:
        raise Rejected("no matrix")
    flips = {flag: True for flag in ("transpose_a", "transpose_b") if d.chance(0.2)}
    sizes = [x.shape[-2 if "transpose_a" in flips else -1], d.choice([d.size(), x.shape[-2]])]
    batch = d.choice([[], [], x.shape[:-2], [1] * (x.rank - 2), x.shape[-3:-2]])
    shape = batch + sizes[:: -1 if "transpose_b" in flips else 1]
    return d.call("matmul", x, d.choice([d.weights(shape, x), d.shaped(shape, x.dtype)]), **flips)


def einsum(d: TensorFlowDraft) -> None:
    equation = d.choice(EQUATIONS.split())
    first, *others = equation.split("->")[0].split(",")
    x = d.operand(FLOATS | SIGNED, [len(first)])
    sizes = dict(zip(first, x.shape))
    shapes = [[sizes.setdefault(label, d.size()) for label in term] for term in others]
    d.call("einsum", equation, x, *(d.weights(shape, x) for shape in shapes))


GROWERS = {
    unary: 16,
    binary: 18,
    power: 1.5,
    shift: 0.7,
    add_n: 0.7,
    clip: 1.5,
    fake_quantization: 0.4,
    select: 3,
    cast: 5,
    reduction: 7,
    running: 1.5,
    softmax: 2,
    ranking: 2.5,
    segments: 1,
    product: 3,
    einsum: 1.5,
}
