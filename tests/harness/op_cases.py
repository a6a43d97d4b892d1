"""One-line op cases, each compared with TensorFlow with static and free sizes at several opsets."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

import onnx
import pytest
from tensorflow.python.framework import test_util

from harness.converter import Model, assert_same, assert_same_distribution, run
from harness.graphs import Frozen, v1


class CaseGraph(Frozen):
    """May have variables and tables, which start each run as their initializers say."""

    @property
    def feeds(self):
        return dict(zip(self.inputs, self.arrays))

    @contextlib.contextmanager
    def session(self):
        with self.graph.as_default(), v1.Session() as session:
            variables = [variable.initializer for variable in v1.global_variables()]
            for initializers in (variables, v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS)):
                if initializers:
                    session.run(initializers, self.feeds)
            yield session

    def save(self, path="model.pb"):
        stored = (v1.GraphKeys.GLOBAL_VARIABLES, v1.GraphKeys.SAVEABLE_OBJECTS)
        if any(map(self.graph.get_collection, stored)):
            with self.session() as session:
                prefix = v1.train.Saver().save(session, "./values", write_meta_graph=False)
            self.flags += ["--checkpoint", prefix, "--reset-state"]
        return super().save(path)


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
    # For random results: how many runs are compared, by distribution.
    draws: int = 0
    # The model's inputs are left for the converter to find, and are fed `arrays`.
    finds_inputs: bool = False
    assert_same: Any = assert_same

    def graph(self, shapes=None):
        graph = CaseGraph(self.function, *self.arrays, shapes=shapes)
        if self.finds_inputs:
            graph.flags = graph.flags[: graph.flags.index("--inputs")]
        return graph

    def expected(self):
        """The outputs of each run."""
        graph = CaseGraph(self.reference or self.function, *self.arrays)
        with graph.session() as session:
            return [session.run(graph.outputs, graph.feeds) for _ in range(self.draws or 1)]

    def compare(self, model, expected):
        if self.draws:
            assert_same_distribution([model(*self.arrays) for _ in expected], expected)
            return
        for results in model.in_each_runtime(*self.arrays):
            self.assert_same(results, expected[0])

    def free_shapes(self):
        fixed = self.fixed if isinstance(self.fixed, list) else [self.fixed] * len(self.arrays)
        return [
            [n if i in axes or i - array.ndim in axes else None for i, n in enumerate(array.shape)]
            for array, axes in zip(self.arrays, fixed)
        ]


def case(name, function, *arrays, **options):
    return pytest.param(Case(function, arrays, **options), id=name)


def retired(op, graph_version, **arguments):
    """Calls an op that only graphs up to this version may hold."""
    test_util.set_producer_version(v1.get_default_graph(), graph_version)
    return op(**arguments)


def convert_at_or_above(graph, opset, path="model.pb"):
    """Where the opset is refused, the one that the message names must work."""
    arguments = ["convert", path, *graph.flags, "--opset"]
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


def models_at(graph, opsets, needs, path="model.pb"):
    """A model at each opset, or at the lowest one that works, which is at most `needs`."""
    tried = 0
    for opset in opsets:
        if opset > tried:
            model = convert_at_or_above(graph, opset, path)
            assert model.opset == opset or opset < model.opset <= needs
            tried = model.opset
            yield model
            # The threads of an idle session would spin through the next conversion.
            vars(model).pop("session", None)


def check_case(case, opsets):
    expected = case.expected()
    for shapes, needs in zip((None, case.free_shapes()), case.needs):
        graph = case.graph(shapes)
        graph.save()
        for model in models_at(graph, opsets, needs):
            case.compare(model, expected)
            for op, count in (case.ops or {}).items():
                assert model.ops[op] == count, model.ops


def cases_test(cases, check=check_case):
    """The test function for a list of cases."""

    @pytest.mark.parametrize("case", cases)
    def test(case, opsets):
        check(case, opsets)

    test.cases = [parameters.values[0] for parameters in cases]
    return test
