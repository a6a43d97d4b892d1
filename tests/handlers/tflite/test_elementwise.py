from dataclasses import replace

import numpy as np
from harness.graphs import floats, ints, positives
from harness.tflite_cases import ALL_KINDS, EIGHT_BITS, INT8, case, cases_test
from harness.tflite_operands import Operand, const, levels, result, weights

X = 3 * floats(2, 3, 8)
Y = 3 * floats(3, 1)
POSITIVE = positives(2, 3, 8)
WHOLE = ints([[-7, -6, -1, 0], [1, 5, 6, 9]])
DIVISORS = ints([2, -4, 3, -1])
HALVES = np.arange(-4, 4, 0.5, np.float32)
COMPLEX = np.complex64(X + 1j * Y)
INT16 = (*INT8, "int16")
ACTIVATIONS = ("RELU", "RELU6", "RELU_N1_TO_1")
COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
# These int16 kernels interpolate in a table of 512 entries, whose error is below 0.1% of the range.
TABLE = {"int16": 32}

test_unary = cases_test(
    [
        *(case(op, X) for op in ("COS", "SIN", "SQUARE")),
        case("NEG", X, kinds=(*INT16, "dequantized"), levels_off=0),
        *(case(op, HALVES) for op in ("CEIL", "FLOOR", "ROUND", "SIGN")),
        *(case(f"{op} int32", WHOLE) for op in ("ABS", "NEG", "SIGN")),
        case("ABS", X, kinds=INT16),
        case("ABS of plain int16", np.int16(WHOLE)),
        case("EXP", X / 3, kinds=INT16, levels_off=TABLE),
        case("LOG", POSITIVE, kinds=INT16, levels_off=TABLE),
        case("SQRT", POSITIVE, kinds=INT16),
        case("RSQRT", POSITIVE, kinds=INT16, levels_off=TABLE),
        *(case(op, COMPLEX, gives=np.float32) for op in ("COMPLEX_ABS", "IMAG", "REAL")),
        case("LOGICAL_NOT", X > 0),
        case("ZEROS_LIKE", X),
        case("ZEROS_LIKE int64", np.int64(WHOLE)),
        case("BUCKETIZE", HALVES, gives=np.int32, boundaries=[-2, 0, 0.5, 3]),
        case("BUCKETIZE int32", WHOLE, boundaries=[-6, 0.5, 5]),
        case("FAKE_QUANT", X, min=-2.1, max=3.3, num_bits=8),
        case("FAKE_QUANT ties", HALVES, min=-3, max=4, num_bits=3),
    ]
)

test_activations = cases_test(
    [
        case("RELU", X, kinds=ALL_KINDS),
        case("RELU6", X, kinds=EIGHT_BITS),
        case("RELU_0_TO_1", X, kinds=EIGHT_BITS),
        case("RELU_N1_TO_1", X, kinds=EIGHT_BITS),
        case("LEAKY_RELU", X, alpha=0.3, kinds=ALL_KINDS),
        case("LEAKY_RELU steep", X, alpha=1.7, kinds=INT8),
        case("ELU", X, kinds=INT8),
        case("GELU", X, kinds=EIGHT_BITS),
        case("GELU approximate", X, approximate=True, kinds=INT8),
        case("HARD_SWISH", X, kinds=EIGHT_BITS),
        case("LOGISTIC", X, kinds=ALL_KINDS, output_range=(0, 1)),
        case("TANH", X, kinds=ALL_KINDS, output_range=(-1, 1), levels_off=TABLE),
        case("PRELU", X, const(floats(1, 8)), kinds=EIGHT_BITS),
        case("PRELU int8 slopes", X, weights(floats(8)), kinds=("int16",)),
        case("PRELU fed slopes", X, floats(3, 8)),
        case("SOFTMAX", X, beta=1, kinds=ALL_KINDS, output_range=(0, 1), levels_off=TABLE),
        case("SOFTMAX beta", X[0, 0], beta=0.4, kinds=INT8, output_range=(0, 1)),
        case(
            "SOFTMAX to int16",
            levels(X, np.int8, 0.05),
            beta=1,
            gives=result(np.int16, 2**-16, -(2**15)),
        ),
        case("LOG_SOFTMAX", X, kinds=EIGHT_BITS, output_range=(-255 / 16, 1 / 16)),
        case("L2_NORMALIZATION", X, kinds=EIGHT_BITS, output_range=(-1, 1)),
        case("L2_NORMALIZATION tiny", np.float32([[0, 0], [3e-8, 4e-8], [3e-5, 4e-5]])),
        *(
            case(
                f"LOCAL_RESPONSE_NORMALIZATION {radius}",
                3 * floats(2, 3, 2, 6),
                radius=radius,
                bias=1.5,
                alpha=0.3,
                beta=beta,
            )
            for radius, beta in ((0, 1), (2, 0.75), (9, 0.5))
        ),
    ]
)

test_binary = cases_test(
    [
        *(case(op, X, Y, kinds=ALL_KINDS) for op in ("ADD", "SUB", "MUL")),
        *(case(f"{op} constant", const(Y), X, kinds=INT8) for op in ("ADD", "SUB", "MUL")),
        *(case(f"{op} scalar", X, 2.5, kinds=INT8) for op in ("ADD", "MUL")),
        *(
            case(f"{op} {activation}", X, np.abs(Y) + 1, activation=activation, kinds=INT8)
            for op, activation in zip(("ADD", "SUB", "MUL", "DIV"), (*ACTIVATIONS, "RELU"))
        ),
        *(
            case(f"{op} int32", WHOLE, DIVISORS)
            for op in ("DIV", "FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE")
        ),
        *(case(f"ADD int32 {each}", WHOLE, DIVISORS, activation=each) for each in ACTIVATIONS),
        case("SUB int64", np.int64(WHOLE) << 40, np.int64(DIVISORS), activation="RELU"),
        case("MUL int64", np.int64(WHOLE), np.int64(DIVISORS), activation="RELU6"),
        *(
            case(f"{op} of plain int16", np.int16(WHOLE), np.int16(DIVISORS))
            for op in ("ADD", "MUL")
        ),
        case("MUL complex", COMPLEX, COMPLEX[0]),
        case("ADD saturates", X, Y, kinds=("int8", "uint8", "dequantized"), output_range=(0, 6)),
        case("DIV", X, POSITIVE[0] + 1, kinds=EIGHT_BITS),
        *(case(op, X, Y) for op in ("FLOOR_DIV", "FLOOR_MOD")),
        *(
            case(f"{op} of plain int8", np.int8(WHOLE), np.int8(DIVISORS))
            for op in ("FLOOR_DIV", "FLOOR_MOD")
        ),
        *(
            case(
                f"{op} of levels",
                levels(WHOLE, np.int8, 0.5, 3),
                levels(DIVISORS, np.int8, 0.25, 1),
                gives=result(np.int8, 0.1, -2),
                levels_off=0,
            )
            for op in ("FLOOR_DIV", "FLOOR_MOD")
        ),
        case(
            "FLOOR_DIV just below a whole number",
            np.float32([1, -1, 1, 6, 0.3, 0]),
            np.float32([0.1, -0.1, -0.1, 2, 0.1, -3]),
        ),
        case(
            "ATAN2",
            np.float32([0, 0, 1, -1, 2, -2, 2, -2]),
            np.float32([1, -1, 0, 0, 3, 3, -3, -3]),
        ),
        case("POW", POSITIVE, Y),
        case("POW negative base", X, 3.0),
        case("POW int32", WHOLE, ints([0, 1, 2, 9])),
        *(case(op, X, Y, kinds=ALL_KINDS, one_scale=True) for op in ("MAXIMUM", "MINIMUM")),
        case("MAXIMUM of other scales", X, Y, kinds=("int8", "dequantized"), levels_off=0),
        case("SQUARED_DIFFERENCE", X, Y, kinds=INT8),
        case("ADD_N", X, POSITIVE, const(-2 * X)),
        case("ADD_N int32", WHOLE, WHOLE * 2),
        *(
            case(op, HALVES[:, None], HALVES[::3], gives=bool, kinds=EIGHT_BITS, one_scale=True)
            for op in COMPARISONS
        ),
        *(
            case(f"{op} int64", np.int64(WHOLE), np.int64(DIVISORS), gives=bool)
            for op in COMPARISONS
        ),
        case("LESS of other scales", X, Y, gives=bool, kinds=("int8", "dequantized")),
        case(
            "EQUAL of other scales",
            levels(HALVES, np.int8, 0.5, 3),
            levels(np.abs(HALVES), np.int8, 0.25, -9),
            gives=bool,
        ),
        *(
            case(
                f"{op} strings",
                np.array([b"a", b"bc"], object),
                const(np.array([b"bc"], object)),
                gives=bool,
                needs=19,
            )
            for op in COMPARISONS[:2]
        ),
        *(case(op, X > 0, Y > 0) for op in ("LOGICAL_AND", "LOGICAL_OR")),
        case("BITWISE_XOR", WHOLE, DIVISORS, needs=18),
        case("BITWISE_XOR uint8", np.uint8(WHOLE), np.uint8(DIVISORS), needs=18),
        case("RIGHT_SHIFT", WHOLE * 99, ints([0, 2, 40, -1])),
        case("RIGHT_SHIFT uint8", np.uint8(WHOLE), np.uint8([0, 1, 3, 9])),
        case("SELECT", X > 0, X, POSITIVE, kinds=ALL_KINDS, one_scale=True),
        case("SELECT rows", np.array([True, False]), X, POSITIVE),
        case("SELECT scalar", np.array(False), X, POSITIVE),
        case("SELECT_V2", Y > 0, X, POSITIVE[0, 0], kinds=INT8, one_scale=True),
        case("SELECT_V2 bool", Y > 0, X > 0, X > 1),
    ]
)

SIGNED = levels(X, np.int8, 0.06, -7)
CASTS = {
    np.float32: (np.int32, np.int64, bool, np.float16),
    np.int32: (np.float32, np.uint8, bool),
    bool: (np.float32,),
    np.uint8: (np.int8, np.float32),
}

test_conversions = cases_test(
    [
        *(
            case(
                f"CAST {np.dtype(source)} to {np.dtype(target)}",
                np.int32(50 * HALVES).astype(source) if source != np.float32 else HALVES,
                gives=target,
            )
            for source, targets in CASTS.items()
            for target in targets
        ),
        case("CAST complex", COMPLEX, gives=np.float32),
        case("CAST to complex", X, gives=np.complex64),
        case("CAST levels", SIGNED, gives=np.float32),
        case("CAST levels dequantized", SIGNED, gives=np.float32, flags=("--dequantize",)),
        case("BITCAST", WHOLE, gives=np.uint32),
        case("BITCAST to bytes", WHOLE, gives=np.uint8),
        case("BITCAST from bytes", np.uint8(WHOLE), gives=np.int32, fixed=(-1,)),
        *(
            case(f"QUANTIZE to {y.array.dtype}", X, gives=y)
            for y in (
                result(np.int8, 0.04, -7),
                result(np.uint8, 0.04, 100),
                result(np.int16, 1e-4),
            )
        ),
        case("QUANTIZE ties", HALVES, gives=result(np.int8, 1)),
        case(
            "QUANTIZE dequantized",
            X,
            gives=result(np.int8, 0.02, 9),
            flags=("--dequantize",),
            levels_off=0,
        ),
        case("QUANTIZE other sign", SIGNED, gives=result(np.uint8, 0.06, 121), levels_off=0),
        *(
            case(f"QUANTIZE {x.array.dtype} to {y.array.dtype}", x, gives=y)
            for x, y in (
                (SIGNED, result(np.int8, 0.033, 20)),
                (SIGNED, result(np.int16, 1e-3)),
                (levels(X, np.uint8, 0.06, 99), result(np.int8, 0.05, 2)),
                (levels(X, np.int16, 1e-3), result(np.int8, 0.05, 2)),
                (levels(X, np.int16, 1e-3), result(np.int32, 1e-4)),
                (levels(X, np.int32, 1e-4), result(np.int16, 1e-3)),
            )
        ),
        *(
            case(f"DEQUANTIZE {x.array.dtype}", x, gives=np.float32)
            for x in (SIGNED, levels(X, np.uint8, 0.06, 99), levels(X, np.int16, 1e-3))
        ),
        case("DEQUANTIZE per channel", weights(X, 1).symmetric(), gives=np.float32),
        case(
            "DEQUANTIZE fed per channel",
            Operand(X, axis=1).symmetric(),
            gives=np.float32,
            fixed=(1,),
        ),
        case(
            "QUANTIZE per channel",
            X,
            gives=replace(Operand(X, axis=1).symmetric(), role="output"),
            fixed=None,
        ),
        case("DEQUANTIZE float16", np.float16(X), gives=np.float32),
    ]
)
