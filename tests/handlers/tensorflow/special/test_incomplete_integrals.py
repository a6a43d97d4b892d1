"""Igamma, Betainc and Zeta. Where TensorFlow loses digits, identities are the judge."""

import functools
import math

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same_digits, convert
from harness.graphs import Frozen, floats, in_float64
from harness.op_cases import case, cases_test

raw = tf.raw_ops
ENDS = [0, -1, -1.5, np.inf, np.nan]


def gammas(a, x):
    return [raw.Igamma(a=a, x=x), raw.Igammac(a=a, x=x)]


def beta(a, b, x):
    return [raw.Betainc(a=a, b=b, x=x)]


def zetas(order, x):
    return [raw.Zeta(x=order, q=x), raw.Polygamma(a=order, x=x)]


def grid(*axes):
    return [axis.ravel() for axis in np.meshgrid(*map(np.float64, axes))]


# fmt: off
GRIDS = {
    gammas: grid([*ENDS, 0.009, 0.5, 1, 2, 9.5, 30, 200],
                 [0, -1, np.nan, 1e-30, 0.01, 0.9, 1.5, 3, 10, 31, 190, 600]),
    beta: grid([*ENDS, 0.009, 0.5, 3, 150], [*ENDS, 0.009, 1, 2.5, 90],
               [0, 1, -1, 2, np.nan, 1e-20, 0.01, 0.3, 0.5, 0.62, 0.9, 0.99]),
    zetas: grid([*ENDS, 0.5, 1, 1.001, 2, 3, 4.5, 20],
                [0, -1, -1.25, -30.75, np.inf, np.nan, 1e-3, 0.5, 1, 7, 40, 1e6]),
}
# fmt: on

test_float32 = cases_test([
    case(function.__name__, function, *map(np.float32, arrays), reference=in_float64(function),
         assert_same=assert_same_digits)
    for function, arrays in GRIDS.items()
])  # fmt: skip


@functools.cache
def model_of(function, count):
    graph = Frozen(function, *[np.ones(1)] * count, shapes=[[None]] * count)
    model = convert(graph.save(), *graph.flags)
    # The session reads the file, which only this test's folder has.
    assert model.session
    return model


def run(function, *arrays):
    return model_of(function, len(arrays))(*arrays)


@pytest.mark.parametrize("function", GRIDS)
def test_float64(function):
    arrays = GRIDS[function]
    assert_same_digits(run(function, *arrays), Frozen(function, *arrays).expected())


def poisson_sum(counts, mean):
    """The chance of these counts, as a share of that of all that matter."""
    mode, reach = int(mean), int(40 * math.sqrt(mean))
    above = np.cumprod(mean / np.arange(mode + 1, mode + reach))
    below = np.cumprod(np.arange(mode, mode - reach, -1) / mean)
    chances = np.concatenate([below[::-1], [1], above])
    return chances[counts(np.arange(mode - reach, mode + reach))].sum() / chances.sum()


def test_gamma_of_huge_parameters_is_a_sum_of_poisson_chances():
    a, deviations = grid([2e4, 9e5, 2e6, 1e8], [-20, -3, -1e-5, 0, 0.01, 1, 25])
    x = a + deviations * np.sqrt(a)
    lower = [poisson_sum(lambda k, n=n: k >= n, mean) for n, mean in zip(a, x)]
    upper = [poisson_sum(lambda k, n=n: k < n, mean) for n, mean in zip(a, x)]
    np.testing.assert_allclose(run(gammas, a, x), [lower, upper], rtol=1e-10)


def binomial_tail(least, trials, chance):
    mode = int(trials * chance)
    reach = int(40 * math.sqrt(trials * chance * (1 - chance)))
    k = np.arange(mode - reach, mode + reach)
    ratios = (trials - k + 1) / k * chance / (1 - chance)
    chances = np.concatenate([np.cumprod(1 / ratios[reach:0:-1])[::-1], [1]])
    chances = np.concatenate([chances, np.cumprod(ratios[reach + 1 :])])
    return chances[k >= least].sum() / chances.sum()


def test_beta_of_huge_parameters_is_a_sum_of_binomial_chances():
    a, b, deviations = grid([3e4, 4e6], [2e4, 9e6], [-20, -2, 0, 1e-3, 3])
    x = (a + deviations * np.sqrt(a * b / (a + b))) / (a + b)
    expected = [binomial_tail(p, p + q - 1, chance) for p, q, chance in zip(a, b, x)]
    np.testing.assert_allclose(run(beta, a, b, x)[0], expected, rtol=1e-9)


def test_beta_is_exact_where_tensorflow_stops_its_fraction_early():
    a, b, x = np.float64([[150], [0.009], [0.9999]])
    terms = np.cumprod((b + np.arange(149)) * x / np.arange(1, 150))
    np.testing.assert_allclose(run(beta, a, b, x)[0], 1 - (1 - x) ** b * (1 + terms.sum()), 1e-12)


def test_tiny_parameters_keep_their_digits():
    tiny, x = grid([1e-200, 1e-15], [1e-9, 0.3, 0.7, 0.999])
    upper = run(gammas, tiny, x)[1]
    (power,), (even,) = run(beta, np.ones_like(x), tiny, x), run(beta, tiny, tiny, x)
    series = sum((-x) ** k / (k * math.factorial(k)) for k in range(1, 25))
    np.testing.assert_allclose(upper, -tiny * (np.euler_gamma + np.log(x) + series), rtol=1e-12)
    np.testing.assert_allclose(power, -np.expm1(tiny * np.log1p(-x)), rtol=1e-12)
    np.testing.assert_allclose(even, 0.5, rtol=1e-12)


def test_constants_fold_and_scalars_broadcast():
    points = np.float32([0.1, 0.5, 0.9])

    def function(x):
        return x * sum(gammas(np.float32(2.5), points)[1:] + beta(2.0, 3.0, points))

    graph = Frozen(function, floats(3))
    model = convert(graph.save(), *graph.flags)
    assert model.ops == {"Mul": 1}
    assert_same_digits(model(*graph.arrays), graph.expected())


def test_any_rank_and_no_elements():
    graph = Frozen(lambda a, x: gammas(a, x) + beta(a, a, x), floats(), floats(), shapes=[None] * 2)
    model = convert(graph.save(), *graph.flags)
    for x in (np.float32([[0.25], [0.75]]), floats(0, 3)):
        assert_same_digits(model(np.float32(2), x), graph.expected(np.float32(2), x))
