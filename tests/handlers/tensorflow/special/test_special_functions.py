import numpy as np
import pytest
import tensorflow as tf
from harness.graphs import Frozen, floats, ints, positives
from harness.op_cases import case, cases_test, convert_at_or_above

raw = tf.raw_ops
EDGES = np.float32([0, -0.0, 1, -1, 2, -2, 0.5, -2.5, np.inf, -np.inf, np.nan])


def zero_products(x, y):
    return [raw.Xlogy(x=x, y=y), raw.Xlog1py(x=x, y=y), raw.Xdivy(x=x, y=y)]


def gammas(x):
    return [raw.Lgamma(x=x), raw.Digamma(x=x)]


def quantiles(x):
    return [raw.Erfinv(x=x), raw.Ndtri(x=x)]


test_special_functions = cases_test([
    case("atan2", lambda y, x: raw.Atan2(y=y, x=x), EDGES[:, None], EDGES, needs=(9, 9)),
    case("zero products", zero_products, EDGES[:, None], EDGES),
    case("float16", lambda x, y: [*zero_products(x, y), *gammas(x), tf.atan2(x, y)],
         floats(9, dtype=np.float16), positives(9).astype(np.float16)),
    case("poles and ends", lambda x: gammas(x) + quantiles(x), EDGES, needs=(9, 9)),
    case("approximately equal", lambda x, y: raw.ApproximateEqual(x=x, y=y, tolerance=0.5),
         np.float32([1, 1, 1, np.inf, np.nan]), np.float32([1.5, 0.75, 0.25, np.inf, 1])),
    case("sums and cross products",
         lambda x, y: [raw.AccumulateNV2(inputs=[x, y, x], shape=x.shape), raw.Cross(a=x, b=y)],
         floats(2, 3), floats(2, 3, seed=1), needs=(7, 7)),
    case("integer powers", lambda x, y: [tf.pow(x, y), tf.pow(x, 39), tf.pow(x, 0)],
         ints([[3], [-7], [0], [-1]], np.int64), ints([0, 1, 39, 70, 2**60 + 1], np.int64)),
    case("adding strings", tf.add, np.array([["a"], [""]], object), np.array(["b", "cd"], object),
         needs=(20, 20)),
    case("powers that wrap", tf.pow, ints([3, -3, 2]), ints([30, 21, 31])),
])  # fmt: skip


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-6), (np.float64, 1e-12)])
@pytest.mark.parametrize("function", [tf.math.lgamma, tf.math.digamma, tf.math.ndtri])
def test_every_magnitude_is_accurate(function, dtype, tolerance):
    small = np.geomspace(np.finfo(dtype).tiny * 100, 0.4, 200)
    x = np.concatenate([small, np.linspace(0.01, 0.99, 98), 1 - np.geomspace(1e-7, 0.1, 20)])
    if function is not tf.math.ndtri:
        x = np.concatenate([x, 1 / small[3:], -small, np.linspace(-30.03, 30.03, 400)])
    x = x.astype(dtype)
    graph = Frozen(function, x)
    graph.save()
    expected = Frozen(function, x.astype(np.float64)).expected()[0]
    model = convert_at_or_above(graph, 15)
    np.testing.assert_allclose(model(x)[0], expected, rtol=tolerance, atol=1e-14)
