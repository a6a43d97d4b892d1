"""Functions of one argument, over all magnitudes."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_identical, assert_same, assert_same_digits, convert
from harness.graphs import Frozen, floats, in_float64
from harness.op_cases import case, cases_test

raw = tf.raw_ops
MONOTONE = [f"Bessel{name}" for name in ("I0", "I0e", "I1", "I1e", "K0", "K0e", "K1", "K1e")]
WAVES = [f"Bessel{name}" for name in ("J0", "J1", "Y0", "Y1")]
INTEGRALS = ["Dawsn", "Expint", "Spence", "FresnelCos", "FresnelSin"]
ENDS = [0, -0.0, -1, -30, np.inf, -np.inf, np.nan]
# Both sides of each point where the formula changes.
SEAMS = np.outer([0.5, 1, 1.5958, 2, 8**0.5, 4, 40**0.5, 8, 40], [0.999, 1, 1.001]).ravel()


def each(names):
    return lambda x: [getattr(raw, name)(x=x) for name in names]


def neighbours(x, y):
    wide = tf.cast(x, tf.float64) ** 8
    return [raw.NextAfter(x1=x, x2=y), raw.NextAfter(x1=wide, x2=tf.cast(y, tf.float64))]


STEPS = np.float32([0, 1, -1, 1.5, -0.1, 2 - 2**-23, 2e-38, 5e-38, 3.4028235e38, -np.inf, np.nan])

test_functions = cases_test([
    case("growing and decaying", each(MONOTONE), np.float32([*ENDS, *SEAMS, 1e-30, 80, 1e30]),
         assert_same=assert_same_digits, needs=(11, 11)),
    case("oscillating", each(WAVES), np.float32([*ENDS, *SEAMS, 1e-9, 1e3]),
         reference=in_float64(each(WAVES)), assert_same=assert_same_digits, needs=(11, 11)),
    case("integrals", each(INTEGRALS), np.float32([*ENDS, *SEAMS, 1e-9, 80, 3e4, 4e4]),
         reference=in_float64(each(INTEGRALS)), assert_same=assert_same_digits, needs=(11, 11)),
    case("next after", neighbours, STEPS[:, None], np.float32([np.inf, -np.inf, 1, np.nan]),
         assert_same=assert_identical, needs=(11, 11)),
])  # fmt: skip


def test_float64_keeps_its_digits():
    wide = np.concatenate([np.geomspace(1e-100, 700, 300), np.linspace(0.01, 45, 500), SEAMS])

    def function(x):
        return each(MONOTONE + INTEGRALS + WAVES)(x)

    graph = Frozen(function, wide, shapes=[None])
    results, expected = convert(graph.save(), *graph.flags)(wide), graph.expected()
    assert_same_digits(results[: -len(WAVES)], expected[: -len(WAVES)])
    for got, want in zip(results[-len(WAVES) :], expected[-len(WAVES) :]):
        np.testing.assert_allclose(got, want, rtol=1e-13, atol=1e-14)


def test_float16_is_computed_in_float32():
    x = np.abs(floats(20, dtype=np.float16)) * 3
    graph = Frozen(each(["BesselI0", "BesselK1e", "BesselJ1"]), x)
    assert_same(convert(graph.save(), *graph.flags)(x), graph.expected())


@pytest.mark.parametrize("length", [64, 4096])
def test_a_kaiser_window_is_a_constant(length):
    graph = Frozen(lambda x: x * tf.signal.kaiser_window(length), floats(length))
    model = convert(graph.save(), *graph.flags)
    assert model.ops == {"Mul": 1}
    assert_same(model(*graph.arrays), graph.expected())
