"""The node tests of the onnx package, as a judge of `export`."""

import functools
import json
import re
import warnings

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

from harness.converter import Model, run
from harness.exports import try_export
from harness.node_test_refusals import cause_of


@functools.cache
def node_tests():
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def listed_ops(target):
    return {op["name"] for op in json.loads(run("ops", "--to", target, "--json").stdout)["ops"]}


def by_name(values, arrays):
    return {
        value.name: numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.asarray(x)
        for value, x in zip(values, arrays, strict=True)
    }


def expected_of(test, feeds, outputs):
    # These spell out an older formula, which can't give the values that come with them. In float16,
    # the reference also rounds each step, unlike ONNX Runtime.
    if re.fullmatch(r"test_logsoftmax_small_.*_float16_.*_expanded(_ver18)?", test.name):
        return Model("model.onnx").session.run(None, feeds)
    if re.fullmatch(r"test_logsoftmax_small_.*_expanded(_ver18)?", test.name):
        return ReferenceEvaluator(test.model).run(None, feeds)
    # These store a rounding error of float32 where the result is 0.
    if test.name.startswith("test_dft_inverse"):
        exact = ReferenceEvaluator(test.model).run(None, feeds | {"x": feeds["x"].astype("d")})
        return [exact[0].astype("f")]
    # The first counts what ceil_mode adds as a pad, unlike ONNX Runtime. The values of the others
    # have the errors of a softmax that rounds each step to float16.
    if re.search(r"dilations_large.*is_1_ceil_mode_is_True|4d_causal_fp16", test.name):
        return Model("model.onnx").session.run(None, feeds)
    return outputs


def assert_possible_draw(got, want, feeds):
    """These tests store one draw of NumPy's. test_random_draws.py checks the distributions."""
    kept = feeds["x"] / (1 - feeds["r"]) if "r" in feeds and want.dtype.kind == "f" else 1
    assert (np.isclose(got, kept) | (got == 0)).all()


def assert_passes(model, test):
    """With the tolerances of onnx's own test runner."""
    for inputs, outputs in test.data_sets:
        feeds = by_name(test.model.graph.input, inputs)
        results = model(feeds)
        for name, want in by_name(
            test.model.graph.output, expected_of(test, feeds, outputs)
        ).items():
            got = results[name]
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if re.fullmatch(r"test_(bernoulli.*|training_dropout(_default)?(_mask)?)", test.name):
                assert_possible_draw(got, want, feeds)
            elif want.dtype.kind in "iubO":
                np.testing.assert_array_equal(got, want)
            else:
                rtol = max(test.rtol, 2**-6) if want.dtype.name == "bfloat16" else test.rtol
                np.testing.assert_allclose(got.astype("d"), want.astype("d"), rtol, test.atol)


def outcome_of(test, target):
    """Why the test is refused, or "pass". Fails if it is wrong, or refused without cause."""
    onnx.save(test.model, "model.onnx")
    result, report, model = try_export("model.onnx", target)
    if result.returncode == 0:
        assert_passes(model, test)
        return "pass"
    assert result.returncode == 4, result.stderr
    problems = [(entry["op"], entry["reason"]) for entry in report["unsupported_ops"]]
    causes = {cause_of(test, target, *each) for each in problems or [("", result.stderr)]}
    assert None not in causes, result.stderr
    return min(causes, key=["op", "type", "limit"].index)
