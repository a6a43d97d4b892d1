"""Exporting with --quantize, and measuring the result against ONNX Runtime."""

import sys

import numpy as np

from harness.converter import Model
from harness.exports import try_export


def error_of(got, expected):
    return np.sqrt(np.mean((got - expected) ** 2)) / expected.std()


def try_quantizing(path, mode, *flags, data=None):
    """`data` are the arrays of --data."""
    if data is not None:
        np.savez("data.npz", **data)
        flags = [*flags, "--data", "data.npz", "--python", sys.executable]
    return try_export(path, "tflite", "--quantize", mode, *flags)


class Quantized:
    def __init__(self, path, mode, *flags, data=None):
        self.result, report, self.model = try_quantizing(path, mode, *flags, data=data)
        assert self.result.returncode == 0, self.result.stderr
        self.source, self.ops = Model(path), self.model.ops
        self.found, self.warnings = report["quantization"], report["warnings"]

    def pairs(self, feeds):
        """For each output, what it is and what it should be."""
        expected = self.source.session.run(None, feeds)
        return list(zip(map(self.model(feeds).get, self.source.outputs), expected, strict=True))

    def error(self, feeds):
        return max(error_of(*pair) for pair in self.pairs(feeds))

    def float_ops(self):
        interpreter = self.model.interpreter
        dtypes = {each["index"]: each["dtype"] for each in interpreter.get_tensor_details()}
        return [
            op["op_name"]
            for op in interpreter._get_ops_details()
            if dtypes[op["outputs"][0]] == np.float32
            and op["op_name"] not in ("DEQUANTIZE", "DELEGATE")
        ]
