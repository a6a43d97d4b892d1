import numpy as np
import tensorflow as tf
from harness.converter import convert
from harness.graphs import Frozen, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
INTEGERS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
FLOATS = (np.float16, np.float32, np.float64)


def patterns(dtype):
    limits = np.iinfo(dtype)
    drawn = np.random.default_rng(0).integers(limits.min, limits.max, 6, dtype)
    return np.concatenate([drawn, ints([limits.min, limits.max], dtype)])


def bit_ops(x, y):
    binary = (raw.BitwiseAnd, raw.BitwiseOr, raw.BitwiseXor, raw.LeftShift, raw.RightShift)
    return [*(op(x=x, y=y) for op in binary), raw.Invert(x=x), raw.PopulationCount(x=x), x & 15]


def bit_case(dtype):
    width = np.iinfo(dtype).bits
    y = np.concatenate([patterns(dtype), ints([0, 1, 5, width - 1, width], dtype)])
    return case(dtype.__name__, bit_ops, patterns(dtype)[:, None], y)


def every_kind_of(dtype):
    limits = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    near = [powers, np.nextafter(powers, dtype(0)), -np.nextafter(powers, dtype(np.inf))]
    return np.concatenate([*near, dtype([0, -0.0, limits.max, np.inf, -np.inf, np.nan, 0.1])])


def as_each(*dtypes):
    return lambda x: [raw.Bitcast(input=x, type=dtype) for dtype in dtypes]


def same_width(dtype):
    return f"int{np.finfo(dtype).bits}"


test_bits = cases_test([
    *map(bit_case, INTEGERS),
    case("empty", bit_ops, ints([[]]), ints(3)),
    case("constants give a shape", lambda x: tf.reshape(x, tf.constant([6, 1]) ^ 3), ints([1] * 10),
         needs=(7, 7), ops={"Reshape": 1, "BitwiseXor": 0, "Gather": 0}),
    case("split integers", as_each(tf.uint64, tf.int32, tf.uint16, tf.int8), patterns(np.int64)),
    case("join integers", as_each(tf.uint64, tf.int64, tf.uint8), patterns(np.int8)),
    *[case(f"bits of {dtype.__name__}", as_each(same_width(dtype), tf.uint8), every_kind_of(dtype))
      for dtype in FLOATS],
    case("bfloat16", lambda x: tf.cast(tf.bitcast(x, tf.bfloat16), tf.float32),
         np.float32([1.5, -3])),
    case("constant", lambda x: x + tf.bitcast(np.uint8([[0, 0, 192, 63]]), tf.float32),
         np.float32([1]), needs=(7, 7)),
    case("complex", as_each(tf.float32), np.complex64([1 + 2j, -3j])),
])  # fmt: skip


def test_bits_become_exactly_their_floats():
    expected = [every_kind_of(dtype) for dtype in FLOATS]
    bits = [values.view(same_width(values.dtype)) for values in expected]
    graph = Frozen(lambda *xs: list(map(tf.bitcast, xs, FLOATS)), *bits)
    for got, want in zip(convert(graph.save(), *graph.flags)(*bits), expected):
        np.testing.assert_array_equal(got, want)
        np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def test_reading_the_bits_of_floats_warns_of_nan():
    graph = Frozen(as_each(tf.int32), np.float32([1]))
    assert "NaN" in convert(graph.save(), *graph.flags).messages
