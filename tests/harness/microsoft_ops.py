"""Graphs with ONNX Runtime's own ops."""

import numpy as np
import onnxruntime
import pytest

from harness.converter import Model, nodes_of
from harness.exports import OnnxGraph
from harness.graphs import floats

each_format = pytest.mark.parametrize("target", ["saved-model", "graphdef", "tflite"])


def levels(*shape, dtype=np.uint8, seed=0, most=None):
    """Integers all over the type's range, or up to `most`."""
    limits = np.iinfo(dtype)
    low, high = (max(limits.min, -most), most) if most else (limits.min, limits.max)
    return np.asarray(np.random.default_rng([seed, *shape]).integers(low, high + 1, shape), dtype)


class FusedGraph(OnnxGraph):
    def fused(self, op, *inputs, **attributes):
        return self.add(op, *inputs, domain="com.microsoft", **attributes)

    def floats(self, *shape, names=None):
        """An input. Its first sizes are free if they have `names`."""
        declared = [*names, *shape[len(names) :]] if names else None
        return self.input(floats(*shape, seed=len(self.feeds)), declared)


def ops_in(path):
    return {node.op_type for node in nodes_of(Model(path).proto.graph)}


def optimized_by_onnx_runtime(path, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = "optimized.onnx"
    options.log_severity_level = 3
    onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return "optimized.onnx"
