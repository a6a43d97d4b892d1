"""The regions of If, Loop and Scan, written like an OnnxGraph."""

import numpy as np
import pytest
import tensorflow as tf
from onnx import TensorProto, helper

from harness.exports import OnnxGraph, assert_like_onnx_runtime


class Region(OnnxGraph):
    """Its values get names that no graph around it has."""

    def __init__(self, outer):
        super().__init__(outer.opset)
        self.outer = outer
        outer.region_count = getattr(outer, "region_count", 0) + 1
        self.prefix = f"{getattr(outer, 'prefix', '')}r{outer.region_count}_"

    def value(self, given):
        return self.outer.value(given)

    def add(self, op, *inputs, **attributes):
        name = f"{self.prefix}{op.lower()}{len(self.graph.node)}"
        return super().add(op, *inputs, name=name, **attributes)


def region(outer, build, input_count=0, scalars=()):
    """`build` takes the region and its inputs, of which the first are scalars of these types."""
    inner = Region(outer)
    names = [f"{inner.prefix}x{i}" for i in range(input_count)]
    inner.graph.input.extend(map(helper.make_tensor_value_info, names, scalars, [[]] * 2))
    for name in names[len(scalars) :]:
        inner.graph.input.add(name=name)
    for result in build(inner, *names):
        inner.graph.output.add(name=inner.add("Identity", result))
    return inner.graph


def branch(graph, condition, if_true, if_false):
    regions = {"then_branch": region(graph, if_true), "else_branch": region(graph, if_false)}
    return graph.add("If", condition, outputs=len(regions["then_branch"].output), **regions)


def loop(graph, count, carried, turn, condition=np.True_):
    """`turn(body, i, *carried)` gives whether to go on, the carried values, and those to stack."""
    body = region(
        graph,
        lambda inner, i, _, *values: turn(inner, i, *values),
        2 + len(carried),
        [TensorProto.INT64, TensorProto.BOOL],
    )
    return graph.add("Loop", count, condition, *carried, body=body, outputs=len(body.output) - 1)


def assert_run_fails(model, feeds):
    """For a run that the export itself stops, as it rests on something that does not hold."""
    errors = RuntimeError, tf.errors.InvalidArgumentError
    with pytest.raises(errors, match=r"(?i)reshape|gather"):
        model(feeds)


def check_runs(graph, outputs, target, *changes):
    """Runs one loaded model on the graph's feeds, with each change to them, and as at first."""
    model = graph.check(outputs, target)
    for change in [*changes, {}]:
        assert_like_onnx_runtime(model, "model.onnx", graph.feeds | change)
    return model
