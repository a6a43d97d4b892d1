"""Tails, large arguments and narrow types, against the definitions in float64."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, each_target, export, export_refusal

SMALL = np.logspace(-20, -0.01, 200)
TAIL = np.linspace(-60, 9, 200)
FUNCTIONS = {
    "Asinh": (np.arcsinh, SMALL),
    "Atanh": (np.arctanh, SMALL),
    "Expm1": (np.expm1, SMALL),
    "Log1p": (np.log1p, SMALL),
    "Softplus": (lambda x: np.logaddexp(x, 0), TAIL),
    "Mish": (lambda x: x * np.tanh(np.logaddexp(x, 0)), TAIL),
    "Sigmoid": (lambda x: np.exp(-np.logaddexp(-x, 0)), [*TAIL, -3e38, 1e30, 3e38]),
    "HardSwish": (lambda x: x * np.clip(x / 6 + 0.5, 0, 1), [-3e38, 1, 3e38]),
}


def result_of(target, op, x, *arguments, **attributes):
    graph = OnnxGraph(29)
    y = graph.add(op, graph.input(x), *arguments, **attributes)
    return export(graph.save(y), target)(graph.feeds)[y]


@each_target
@pytest.mark.parametrize("op", FUNCTIONS)
def test_each_result_keeps_its_leading_digits(target, op):
    definition, x = FUNCTIONS[op]
    x = np.array(x, "f")
    np.testing.assert_allclose(result_of(target, op, x), definition(x.astype("d")), rtol=1e-5)


@each_target
@pytest.mark.parametrize("op", ["Sin", "Cos"])
def test_a_wave_stays_within_its_range(target, op):
    x = np.logspace(0, 38, 400, dtype="f")
    y = result_of(target, op, x)
    assert (np.abs(y) <= 1).all()
    exact = getattr(np, op.lower())(x.astype("d"))
    np.testing.assert_allclose(y[x < 2**24], exact[x < 2**24], atol=1e-4)


@each_target
@pytest.mark.parametrize("x", [np.array([3e30, 4e30], "f"), np.array([300, 400], "e")], ids=str)
def test_a_norm_whose_squares_overflow(target, x):
    np.testing.assert_allclose(result_of(target, "LpNormalization", x), [0.6, 0.8], rtol=1e-3)


@each_target
def test_a_mean_of_float16_whose_sum_overflows(target):
    x = np.array([60000], "e")
    np.testing.assert_array_equal(result_of(target, "Mean", x, x), x)


def test_integers_are_shrunk_exactly_or_refused():
    x = np.array([2**30 + 1], np.int32)
    assert result_of("saved-model", "Shrink", x, bias=2.0) == x - 2
    graph = OnnxGraph()
    path = graph.save(graph.add("Shrink", graph.input(x.astype(np.int64))))
    assert "can't hold every int64" in export_refusal(4, path, "--to", "saved-model")


def test_float64_is_interpolated_in_float64():
    x, mapping = np.array([0.0, 1.0]), {"coordinate_transformation_mode": "align_corners"}
    y = result_of("saved-model", "Resize", x, None, None, np.array([4]), mode="linear", **mapping)
    np.testing.assert_allclose(y, np.arange(4) / 3, rtol=1e-15)


@each_target
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.bool_])
def test_the_extreme_of_no_narrow_elements_is_their_own_limit(target, dtype):
    graph = OnnxGraph(20)
    x = graph.input(np.zeros([2, 0], dtype), [2, "length"])
    names = [graph.add(op, x, [1], keepdims=0) for op in ("ReduceMax", "ReduceMin")]
    results = export(graph.save(names), target)(graph.feeds)
    limits = (False, True) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert [results[name].tolist() for name in names] == [[limit] * 2 for limit in limits]
