"""Elementwise nodes of keras.ops, and the types that Keras computes them in."""

import numpy as np
from harness.graphs import floats
from harness.keras_cases import keras_test
from harness.keras_functions import each, ops_case

SPECIAL = np.float32([[0, -0.0, np.inf, -np.inf], [np.nan, 1.5, -2.5, 0.5]])
OTHER_SPECIAL = np.float32([[-0.0, 2, np.inf, 1], [1, np.nan, -2.5, -np.inf]])
INSIDE_ONE = np.float32([[0.1, 0.5, 0.9], [0.3, 0.7, 0.999]])
SIGNED = np.int32([[7, -7, 12, 0], [-9, 1, 18, -30]])
DIVISORS = np.int32([[2, 2, -8, 5], [-6, 1, 27, 12]])


def promotions(ops, *tensors):
    pairs = [(x, y) for i, x in enumerate(tensors) for y in tensors[i + 1 :]]
    return [ops.add(x, y) for x, y in pairs]


def with_python_numbers(ops, x):
    return [
        x + 2,
        3 - x,
        x * 0.5,
        x / 4,
        ops.maximum(x, 1.5),
        x > 2,
        ops.equal(x, 1.0),
        ops.sqrt(x),
    ]


def from_either_side(ops, x, y):
    rows = np.float32([1, 2, 3, 4])
    return [
        x + y,
        2 - x,
        x * rows,
        ops.multiply(rows, x),
        1 / y,
        ops.divide(x, y),
        -x,
        abs(x),
        x**2,
    ]


test_elementwise = keras_test(
    ops_case("operators", from_either_side, floats(3, 4), floats(3, 1) + 5),
    ops_case(
        "smooth",
        each("arccos arcsin arctan cos exp log reciprocal rsqrt sin sqrt square tan tanh"),
        INSIDE_ONE,
    ),
    ops_case(
        "smooth_from_opset_9",
        each("arcsinh arctanh cosh erf erfc erfinv expm1 lgamma log1p sinc sinh"),
        INSIDE_ONE,
        needs=9,
    ),
    ops_case(
        "scaled", each("arccosh cbrt deg2rad exp2 log10 log2 rad2deg"), INSIDE_ONE + 1, needs=9
    ),
    ops_case(
        "special_values",
        each(
            "abs absolute angle ceil conj conjugate copy fabs floor imag isfinite isinf isnan"
            " isneginf isposinf isreal logical_not nan_to_num real round sign signbit"
            " stop_gradient trunc"
        ),
        SPECIAL,
        needs=11,
    ),
    ops_case(
        "integers",
        each(
            "abs bitwise_invert bitwise_not cbrt floor isfinite isnan negative sign signbit square"
        ),
        SIGNED,
        needs=9,
    ),
    ops_case(
        "rounding_and_clipping",
        lambda ops, x, n: [
            ops.round(x, 1),
            ops.round(n, -1),
            ops.clip(x, -1, 0.5),
            ops.clip(n, -3, 8),
            ops.nan_to_num(x / ops.floor(x), 1, 2, 3),
        ],
        floats(2, 4),
        SIGNED,
        needs=11,
    ),
    ops_case(
        "casts",
        lambda ops, x, n: [
            *(ops.cast(x / 1e9, dtype) for dtype in ("int32", "bool", "float64")),
            *(ops.saturate_cast(x, dtype) for dtype in ("uint8", "int32", "float16")),
            *(ops.saturate_cast(n * 40, dtype) for dtype in ("uint8", "int8", "int64")),
            ops.array(n, "float32"),
            ops.convert_to_tensor(n, "int64"),
            ops.view(n, "uint8"),
            ops.view(ops.cast(n, "int16"), "int32"),
        ],
        np.float32([[-3e10, -0.7, 200.9], [0, 70000, 2e9]]),
        SIGNED,
        needs=9,
    ),
    ops_case(
        "comparisons",
        each("equal greater greater_equal less less_equal not_equal isclose allclose"),
        SPECIAL,
        OTHER_SPECIAL,
        needs=9,
    ),
    ops_case("logic", each("logical_and logical_or logical_xor"), SIGNED, SIGNED > 0),
    ops_case(
        "special_pairs",
        each("copysign fmax fmin heaviside hypot logaddexp logaddexp2"),
        SPECIAL,
        OTHER_SPECIAL,
        needs=9,
    ),
    ops_case(
        "quotients",
        each("arctan2 divide_no_nan floor_divide fmod maximum minimum mod true_divide"),
        np.float32([[1, -7.5, 3, 0], [-1, 2, 9, 5]]),
        np.float32([[0.1, 2, -2, 3], [-0.3, 0, 3, -5]]),
        needs=11,
    ),
    ops_case(
        "integer_pairs",
        each("bitwise_and bitwise_or bitwise_xor floor_divide fmod gcd isin lcm mod"),
        SIGNED,
        DIVISORS,
        needs=9,
    ),
    ops_case(
        "powers_and_shifts",
        lambda ops, x, n: [
            ops.float_power(n, x),
            ops.ldexp(x, n - 3),
            2**x,
            ops.cast(n, "uint8") ** 3,
            ops.left_shift(n, n),
            ops.right_shift(-n, 1),
            ops.bitwise_left_shift(ops.cast(n, "uint8"), 6),
            ops.bitwise_right_shift(n * 9, n),
        ],
        floats(2, 3),
        np.int32([[1, 2, 3], [4, 5, 6]]),
        needs=9,
    ),
    ops_case(
        "choices",
        lambda ops, x, n: [
            ops.where(n, x, -1),
            ops.where(x > 0, 1, n),
            ops.where(x > 0, 0.5, 2),
            ops.select([x > 1, x > 0], [x, -x], 7),
            ops.isclose(x, x * 1.01, rtol=0.02),
            ops.isin(n, np.int32([7, 0]), invert=True),
        ],
        floats(2, 4),
        SIGNED,
        needs=9,
    ),
    ops_case(
        "promotion_of_tensors",
        promotions,
        *(
            np.array([[0, 1, 100]]).astype(dtype)
            for dtype in ("bool", "uint8", "int8", "uint32", "int32", "int64", "float16", "float64")
        ),
    ),
    *(
        ops_case(
            f"python_numbers_with_{dtype}",
            with_python_numbers,
            np.array([[0, 1, 3]], dtype),
            needs=9,
        )
        for dtype in ("uint8", "int32", "int64", "float16", "float64")
    ),
    ops_case(
        "activations",
        each(
            "celu elu gelu glu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu log_sigmoid"
            " log_softmax relu relu6 selu sigmoid silu soft_shrink softmax softplus softsign"
            " sparse_plus sparse_sigmoid sparsemax squareplus tanh_shrink"
        ),
        floats(3, 2, 4) * 3,
        needs=11,
    ),
    ops_case(
        "activations_with_parameters",
        lambda ops, x: [
            ops.celu(x, 0.5),
            ops.elu(x, 0.5),
            ops.gelu(x, approximate=False),
            ops.glu(x, 1),
            ops.hard_shrink(x, 1),
            ops.leaky_relu(x, 0.1),
            ops.log_softmax(x, 1),
            ops.softmax(x, None),
            ops.soft_shrink(x, 1),
            ops.squareplus(x, 2),
            ops.threshold(x, 1.0, -2.0),
        ],
        floats(3, 2, 4) * 3,
        needs=9,
    ),
    ops_case("activation_classes", lambda ops, x: activation_classes(x), floats(3, 4) * 3, needs=9),
)


def activation_classes(x):
    from keras.src.activations import activations

    return [activations.Mish()(x), activations.relu(x), activations.relu(x, 0.1, 2.0, 0.5)]
