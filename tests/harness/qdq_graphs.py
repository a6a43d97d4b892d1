"""Seeded ONNX graphs in QDQ form, whose scales are calibrated as a quantizer would do it."""

import collections
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx import helper
from tf2onnx_cpp.verification.litert_runtime import feed, outputs_of

from harness.converter import run
from harness.exports import OnnxGraph


def run_unfused(model, feeds):
    """ONNX Runtime's integer kernels may saturate on x86, so each op runs as the file has it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, feeds)))


def run_with_and_without_xnnpack(path, feeds):
    for kernels in OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES:
        content = Path(path).read_bytes()
        interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
        outputs_of(feed(interpreter, feeds))
        yield outputs_of(feed(interpreter, feeds))


def operators_of(path, delegated=False):
    """Counts them as "NAME:type of the result". With `delegated`, only those outside XNNPACK."""
    interpreter = Interpreter(model_content=Path(path).read_bytes())
    types = {each["index"]: each["dtype"].__name__ for each in interpreter.get_tensor_details()}
    ops = interpreter._get_ops_details()
    if delegated:
        interpreter.allocate_tensors()
        parts = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
        makers = {int(output): op for op in ops for output in op["outputs"]}
        for part in parts:
            pending = list(part["outputs"])
            while pending:
                tensor = int(pending.pop())
                if tensor in makers and tensor not in part["inputs"]:
                    pending.extend(makers.pop(tensor)["inputs"])
        ops = [op for op in ops if int(op["outputs"][0]) in makers]
    return collections.Counter(f"{op['op_name']}:{types[op['outputs'][0]]}" for op in ops)


def parameters_for(low, high, dtype, symmetric=False):
    limits = np.iinfo(dtype)
    low, high = np.minimum(low, 0), np.maximum(high, 1e-6)
    if symmetric:
        scale = np.maximum(-low, high) / ((limits.max - limits.min) // 2)
        zero = np.full(np.shape(scale), (limits.max + limits.min + 1) // 2)
    else:
        scale = (high - low) / (limits.max - limits.min)
        zero = np.round(limits.min - low / scale)
    return np.asarray(scale, np.float32), np.asarray(zero, dtype)


class QdqGraph(OnnxGraph):
    def __init__(self, seed=0, dtype=np.int8, opset=21):
        super().__init__(opset)
        self.random = np.random.default_rng(seed)
        self.dtype = dtype
        # The scale and the zero point of each value that was rounded.
        self.grids = {}

    def floats(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def computed(self, name):
        if name in self.feeds:
            return self.feeds[name]
        del self.graph.output[:]
        self.graph.output.add(name=name)
        imports = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(self.graph, opset_imports=imports, ir_version=10)
        return run_unfused(model.SerializeToString(), self.feeds)[name]

    def rounded(self, x, grid=None, share=1.0):
        """By default, the grid spans this share of the values that `x` has."""
        if grid is None:
            values = self.computed(x) * share
            grid = parameters_for(values.min(), values.max(), self.dtype)
        return self.dequantized(self.add("QuantizeLinear", x, *grid), grid)

    def spanning(self, x, low, high):
        return self.rounded(x, parameters_for(low, high, self.dtype))

    def dequantized(self, levels, grid):
        real = self.add("DequantizeLinear", levels, *grid)
        self.grids[real] = grid
        return real

    def data(self, *shape, free=()):
        """An input that lies on its grid, so that no tie can round either way."""
        span = 2 ** self.random.uniform(0, 3)
        scale, zero = parameters_for(-span * self.random.uniform(0.3, 1), span, self.dtype)
        limits = np.iinfo(self.dtype)
        levels = self.random.integers(limits.min, limits.max + 1, shape)
        declared = [f"size{axis}" if axis in free else size for axis, size in enumerate(shape)]
        x = self.input((levels - zero).astype(np.float32) * scale, declared)
        return self.rounded(x, (scale, zero))

    def weights(self, *shape, axis=None, dtype=np.int8, symmetric=True):
        real = self.floats(*shape) / 4
        others = tuple(each for each in range(len(shape)) if each != axis)
        low, high = real.min(others, keepdims=True), real.max(others, keepdims=True)
        scale, zero = parameters_for(low, high, dtype, symmetric)
        limits = np.iinfo(dtype)
        levels = np.clip(np.round(real / scale) + zero, limits.min, limits.max).astype(dtype)
        grid = [each.reshape(() if axis is None else -1) for each in (scale, zero)]
        name = self.add("DequantizeLinear", levels, *grid, axis=axis or 0)
        self.grids[name] = grid
        return name

    def bias(self, x, weights, count):
        scale = self.grids[x][0] * self.grids[weights][0]
        levels = np.round(self.floats(count) / scale).astype(np.int32)
        return self.add("DequantizeLinear", levels, scale, axis=0)

    def assert_within_a_step(self, outputs, results):
        expected = run_unfused("model.onnx", self.feeds)
        for name in outputs:
            step = self.grids[name][0] if name in self.grids else 1e-4
            np.testing.assert_allclose(
                results[name], expected[name], 1e-5, 1.01 * step, strict=True
            )

    def export_tflite(self, outputs, *flags):
        result = run("export", self.save(outputs), "-o", "model.tflite", *flags)
        assert result.returncode == 0, result.stderr
        return result

    def check_tflite(self, outputs, *flags):
        """Returns the operators of the export."""
        self.export_tflite(outputs, *flags)
        for results in run_with_and_without_xnnpack("model.tflite", self.feeds):
            self.assert_within_a_step(outputs, results)
        return operators_of("model.tflite")
