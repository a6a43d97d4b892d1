"""One-line op cases, each compared with TensorFlow with static and free sizes at several opsets."""

import re
from dataclasses import dataclass
from typing import Any

import onnx
import pytest

from harness.converter import Model, assert_same, run
from harness.graphs import Frozen


@dataclass
class Case:
    function: Any
    arrays: tuple
    # Axes that keep their size in the run with free sizes; for each input, or one set for all.
    fixed: Any = ()
    # Computes the same where TensorFlow's CPU kernels can't run `function`.
    reference: Any = None
    # The highest that "the lowest opset that works" may be, with static and with free sizes.
    needs: tuple = (13, 13)
    # ONNX ops and how many of each the model must have.
    ops: Any = None

    def free_shapes(self):
        fixed = self.fixed if isinstance(self.fixed, list) else [self.fixed] * len(self.arrays)
        return [
            [n if i in axes or i - array.ndim in axes else None for i, n in enumerate(array.shape)]
            for array, axes in zip(self.arrays, fixed)
        ]


def case(name, function, *arrays, **options):
    return pytest.param(Case(function, arrays, **options), id=name)


def convert_at_or_above(graph, opset):
    """Where the opset is refused, the one that the message names must work."""
    arguments = ["convert", "model.pb", *graph.flags, "--opset"]
    result = run(*arguments, opset)
    if result.returncode == 4 and (named := re.search(r"that works is (\d+)", result.stderr)):
        opset = int(named[1])
        result = run(*arguments, opset)
    assert result.returncode == 0, result.stderr
    model = Model("model.onnx", result.stderr)
    assert model.opset == opset
    if None not in [*model.inputs.values(), *model.outputs.values()]:
        onnx.checker.check_model(model.proto, full_check=True)
    return model


def check_case(case, opsets):
    expected = Frozen(case.reference or case.function, *case.arrays).expected()
    for shapes, needs in zip((None, case.free_shapes()), case.needs):
        graph = Frozen(case.function, *case.arrays, shapes=shapes)
        graph.save()
        for opset in opsets:
            model = convert_at_or_above(graph, opset)
            assert model.opset == opset or opset < model.opset <= needs
            assert_same(model(*case.arrays), expected)
            for op, count in (case.ops or {}).items():
                assert model.ops[op] == count, model.ops


def cases_test(cases):
    """The test function for a list of cases."""

    @pytest.mark.parametrize("case", cases)
    def test(case, opsets):
        check_case(case, opsets)

    return test
