"""Random ops whose parameters are tensors."""

import numpy as np
import tensorflow as tf
from harness.converter import assert_identical, assert_same_digits, convert
from harness.graphs import Frozen, ints
from harness.op_cases import case, cases_test, retired

raw = tf.raw_ops
DRAWS = 3000
ALPHAS = np.float32([0.02, 0.6, 1, 1.01, 7, 1e6])
RATES = np.float32([0, 1e-3, 0.7, 9.9, 10, 47, 1e7])
SEED = ints([-5, 2])
# Each column has a mean, a deviation and two bounds.
TRUNCATIONS = np.float32(
    [[0, 1, -np.inf, 40], [3, 2, 2, 9], [0, 1, 6, np.inf], [1, 0.5, -60, -50], [0, 1, 1, 1.01]]
).T


def by_parameter(samples, parameters, axis=-1):
    return tf.unstack(samples, len(parameters), axis)


def poissons(rates):
    return [
        by_parameter(raw.RandomPoissonV2(shape=[DRAWS], rate=rates), RATES),
        retired(raw.RandomPoisson, 24, shape=[100, 2], rate=tf.cast(rates, tf.float64)),
    ]


def truncated(means, stdevs, minvals, maxvals):
    samples = raw.ParameterizedTruncatedNormal(
        shape=[5, DRAWS], means=means, stdevs=stdevs, minvals=minvals, maxvals=maxvals
    )
    return by_parameter(samples, TRUNCATIONS[0], 0)


def stateless_gammas(alphas, seed):
    key, counter, alg = raw.StatelessRandomGetKeyCounterAlg(seed=seed)
    wide = tf.cast(alphas, tf.float64)
    return [
        raw.StatelessRandomGammaV2(shape=[5, 6], seed=seed, alpha=alphas),
        raw.StatelessRandomGammaV3(shape=[400, 6], key=key, counter=counter, alg=alg, alpha=wide),
    ]


def stateless_counts(rates, counts, chances, seed):
    return [
        raw.StatelessRandomPoisson(shape=[60, 7], seed=seed, lam=rates, dtype=tf.int32),
        raw.StatelessRandomBinomial(
            shape=[20, 5, 7], seed=seed, counts=counts, probs=chances, dtype=tf.float64
        ),
    ]


test_distributions = cases_test([
    case("gamma", lambda alphas: by_parameter(tf.random.gamma([DRAWS], alphas), ALPHAS), ALPHAS,
         draws=1),
    case("poisson", poissons, RATES, draws=1),
    case("truncated normal", truncated, *TRUNCATIONS, draws=1),
    case("stateless gamma", stateless_gammas, ALPHAS, SEED, assert_same=assert_same_digits),
    case("stateless counts", stateless_counts, RATES, np.float32([[0], [1], [25], [60.5], [1e6]]),
         np.float32([0, 1e-5, 0.2, 0.5, 0.9, 1, np.nan]), SEED, assert_same=assert_identical),
])  # fmt: skip


def test_draws_are_independent_and_odd_parameters_end():
    def function(shape, parameters):
        first, second = (raw.RandomGamma(shape=shape, alpha=parameters) for _ in range(2))
        return first, second, raw.RandomPoissonV2(shape=shape, rate=parameters, dtype=tf.float32)

    graph = Frozen(function, ints([1]), ALPHAS, shapes=[[1], [None]])
    model = convert(graph.save(), *graph.flags)
    samples = np.hstack(model(ints([20_000]), np.float32([2, 30])))
    assert np.abs(np.corrcoef(samples.T) - np.eye(6)).max() < 0.05
    gamma, _, poisson = model(ints([1]), np.float32([0, -1, np.inf, np.nan]))
    np.testing.assert_array_equal(gamma, [[0, np.nan, np.inf, np.nan]])
    np.testing.assert_array_equal(poisson, [[0, 0, np.inf, np.nan]])
    assert [y.shape for y in model(ints([0]), ALPHAS)] == [(0, 6)] * 3
