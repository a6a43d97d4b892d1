"""Running the real binary, and the model it writes in real ONNX Runtime."""

import atexit
import collections
import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from random_graphs.onnx_runtime import NEWEST_OPSETS, options_for, run_in, start_runtimes

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("TF2ONNX_CPP_BINARY", str(ROOT / "build/release/tf2onnx-cpp"))
NEWEST_OPSET = NEWEST_OPSETS["newest"]


def run(*args, **options):
    command = [BINARY, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


@functools.cache
def older_runtime():
    worker = start_runtimes()["older"]
    atexit.register(worker.close)
    return worker


class Model:
    def __init__(self, path, messages=""):
        self.path = str(path)
        self.messages = messages
        self.proto = onnx.load(self.path)
        self.opset = self.proto.opset_import[0].version
        self.ops = collections.Counter(node.op_type for node in nodes_of(self.proto.graph))
        self.inputs = {value.name: shape_of(value) for value in self.proto.graph.input}
        self.outputs = {value.name: shape_of(value) for value in self.proto.graph.output}

    @functools.cached_property
    def session(self):
        options = options_for(self.path)
        return onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])

    def __call__(self, *arrays):
        feeds = dict(zip(self.inputs, map(as_pairs, arrays)))
        results = self.session.run(None, feeds)
        self.check_declared_shapes([*feeds.values(), *results])
        return results

    def in_each_runtime(self, *arrays):
        """The results of the newest ONNX Runtime, and of the older one if it has the opset."""
        yield self(*arrays)
        if self.opset <= NEWEST_OPSETS["older"]:
            feeds = dict(zip(self.inputs, map(as_pairs, arrays)))
            yield run_in(older_runtime(), Path(self.path).resolve(), feeds)

    def check_declared_shapes(self, arrays):
        sizes = {}
        for declared, array in zip([*self.inputs.values(), *self.outputs.values()], arrays):
            if declared is not None:
                assert len(declared) == array.ndim
                meant = [
                    sizes.setdefault(dim, size) if isinstance(dim, str) else dim
                    for dim, size in zip(declared, array.shape)
                ]
                assert meant == list(array.shape)


def kernels_of(model):
    """The ops that ONNX Runtime runs, after its own rewrites."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.optimized_model_filepath = "optimized.onnx"
    onnxruntime.InferenceSession(model.path, options, ["CPUExecutionProvider"])
    return collections.Counter(node.op_type for node in onnx.load("optimized.onnx").graph.node)


def nodes_of(graph):
    """With those in loops and branches."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def as_pairs(array):
    """A complex array as the model has it, with a last axis of 2."""
    array = np.asarray(array)
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array


def shape_of(value):
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [dim.dim_param or dim.dim_value for dim in tensor.shape.dim]


def convert(*args):
    result = run("convert", *args, "--output", "converted.onnx")
    assert result.returncode == 0, result.stderr
    return Model("converted.onnx", result.stderr)


def refusal(exit_code, *args):
    """The message of a conversion that must fail with this code and write nothing."""
    result = run("convert", *args, "--output", "refused.onnx")
    assert result.returncode == exit_code, result.stderr
    assert not Path("refused.onnx").exists()
    from harness.advice import follow_advice  # It imports this module.

    follow_advice(args, result.stderr)
    return result.stderr


def inspect(*args):
    result = run("inspect", *args, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_same(results, expected):
    """Integers are equal; floats agree to rounding, measured against the result's own scale."""
    assert len(results) == len(expected)
    for got, want in zip(results, map(as_pairs, expected)):
        if want.dtype.kind in "OS":
            want = np.vectorize(bytes.decode, otypes=[object])(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want)
            continue
        tolerance = {2: 4e-3, 4: 2e-5, 8: 1e-12}[want.itemsize]
        scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        np.testing.assert_allclose(got, want, rtol=10 * tolerance, atol=tolerance * scale)


def assert_same_digits(results, expected):
    """Each float agrees to rounding, however tiny it is beside the others."""
    assert len(results) == len(expected)
    for got, want in zip(results, expected):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        tolerance = {2: 1e-3, 4: 2e-5, 8: 2e-12}[want.itemsize]
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=np.finfo(want.dtype).tiny * 16)


def assert_identical(results, expected):
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def assert_same_distribution(runs, expected_runs):
    """Each output's elements, over all runs, pass a Kolmogorov-Smirnov test at a level of 1e-9."""
    assert len(runs[0]) == len(expected_runs[0])
    for got, want in zip(zip(*runs), zip(*expected_runs)):
        got, want = np.array(got), np.array(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.size == 0:
            continue
        got, want = np.sort(got, None), np.sort(want, None)
        points = np.concatenate([got, want])
        gaps = np.searchsorted(got, points, "right") - np.searchsorted(want, points, "right")
        assert np.abs(gaps).max() < np.sqrt(np.log(2e9) * want.size)
