"""What one step gives. ONNX Runtime computes it, unless it strays from the definition."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from random_graphs.direction import Rejected, Rounding
from random_graphs.exports.models import model_of, op_of
from random_graphs.onnx_runtime import NEWEST_OPSETS
from random_graphs.program import Array, Input, Step, is_inexact

EXACT = {
    "Abs", "And", "ArgMax", "ArgMin", "Cast", "Ceil", "Clip", "Compress", "Concat",
    "ConstantOfShape", "DepthToSpace", "Equal", "Expand", "Flatten", "Floor", "Gather",
    "GatherElements", "GatherND", "GlobalMaxPool", "Greater", "GreaterOrEqual", "Hardmax", "Less",
    "LessOrEqual", "Max", "MaxPool", "Min", "Mod", "Neg", "NonZero", "OneHot", "Pad", "ReduceMax",
    "ReduceMin", "Relu", "Reshape", "ReverseSequence", "Round", "Shape", "Sign", "Slice",
    "SpaceToDepth", "Split", "Squeeze", "Tile", "TopK", "Transpose", "Trilu", "Unsqueeze", "Where",
}  # fmt: skip
# Their definitions subtract from 1, or from another term of that size.
OF_ONE = {"Celu", "Elu", "GeGLU", "Gelu", "HardSigmoid", "HardSwish", "LogSoftmax", "Selu"}
OF_LARGEST = {"Attention", "GRU", "LSTM", "RNN", "Resize"}
# ONNX Runtime loses the tails of these, or the digits of a variance, or it sums in the wrong type.
BY_DEFINITION = {
    "Attention", "Cos", "Erf", "Exp", "Gelu",
    "HardSwish", "InstanceNormalization", "LayerNormalization", "LpNormalization",
    "Mish", "Pow", "RMSNormalization", "ReduceL1", "ReduceMean", "ReduceProd", "ReduceSum",
    "ReduceSumSquare", "Sigmoid", "Sin", "Softplus", "Swish", "Tanh",
}  # fmt: skip
# The same holds for these where they take integers.
INTEGERS_BY_DEFINITION = {"Clip", "Max", "Min", "Mod", "ReduceMax", "ReduceMin", "Sign"}

Signature = tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]


def rounding_of(step: Step) -> Rounding:
    op = op_of(step)
    for ops, rounding in (
        (EXACT, Rounding.NONE),
        (OF_ONE, Rounding.OF_ONE),
        (OF_LARGEST, Rounding.OF_LARGEST),
    ):
        if op in ops:
            return rounding
    return Rounding.RELATIVE


def session_of(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def in_float64(array: Array) -> Array:
    return array.astype(np.float64) if is_inexact(array.dtype) else array


class Erf(OpRun):
    """The reference's own has only the digits of float32."""

    def _run(self, x: Array) -> tuple[Array]:
        return (np.vectorize(math.erf, otypes=[x.dtype])(x),)


class HardSwish(OpRun):
    """The reference's own rounds 1/6 to float32."""

    def _run(self, x: Array) -> tuple[Array]:
        return (np.asarray(x * np.clip(x / 6 + 0.5, 0, 1)),)


class Gelu(OpRun):
    """ONNX Runtime's own has the constants of float32 in every type."""

    def _run(self, x: Array, approximate: str = "none") -> tuple[Array]:
        if approximate == "tanh":
            curve = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
        else:
            curve = np.vectorize(math.erf, otypes=[x.dtype])(x / math.sqrt(2))
        return (np.asarray(x / 2 * (1 + curve)),)


class Kernel:
    def __init__(self, code: str, signature: Signature, opset: int) -> None:
        step = Step((), code)
        self._op = op_of(step)
        inputs = {name: Input(np.empty(shape, dtype)) for name, dtype, shape in signature}
        # The runtime knows no later opset, but most ops have not changed since.
        since = onnx.defs.get_schema(self._op, opset).since_version
        opset = max(since, min(opset, NEWEST_OPSETS["newest"]))
        self._model = model_of([step], inputs, {}, None, opset)
        typed = onnx.shape_inference.infer_shapes(self._model, check_type=True, strict_mode=True)
        onnx.checker.check_node(self._model.graph.node[0], self._context(opset))
        self._types = [value.type.tensor_type for value in typed.graph.output]

    @staticmethod
    def _context(opset: int) -> Any:
        context = onnx.checker.C.CheckerContext()
        context.ir_version = onnx.IR_VERSION
        context.opset_imports = {"": opset}
        return context

    @functools.cached_property
    def _session(self) -> Any:
        """None where the runtime has no kernel."""
        try:
            return session_of(self._model)
        except Exception:
            return None

    @functools.cached_property
    def _reference(self) -> ReferenceEvaluator:
        return ReferenceEvaluator(self._model, new_ops=[Erf, Gelu, HardSwish])

    def _by_definition(self, operands: Mapping[str, Array]) -> list[Array]:
        is_exact = self._op in EXACT or self._op.endswith("Linear")
        feeds = {name: x if is_exact else in_float64(x) for name, x in operands.items()}
        return [
            np.asarray(y).astype(helper.tensor_dtype_to_np_dtype(declared.elem_type))
            for y, declared in zip(self._reference.run(None, feeds), self._types)
        ]

    def _is_by_definition(self, arrays: list[Array]) -> bool:
        dtypes = {x.dtype.name for x in arrays}
        dtypes |= {helper.tensor_dtype_to_np_dtype(y.elem_type).name for y in self._types}
        # The runtime takes no bfloat16 from NumPy, and its Gather loses strings.
        if dtypes & {"bfloat16", "object"}:
            return True
        # The reference finds the variance of float64 in float32.
        if "float64" in dtypes and self._op in ("LayerNormalization", "RMSNormalization"):
            return False
        if self._op in INTEGERS_BY_DEFINITION:
            return arrays[0].dtype.kind in "iu"
        return self._op in BY_DEFINITION

    def run(self, operands: Mapping[str, Array]) -> list[Array]:
        arrays = list(operands.values())
        if self._is_by_definition(arrays) or self._session is None:
            results = self._by_definition(operands)
        else:
            results = self._session.run(None, dict(operands))
            # Each of the two has its own faults on empty tensors.
            if any(x.size == 0 for x in [*arrays, *results]):
                for ours, theirs in zip(results, self._by_definition(operands)):
                    np.testing.assert_array_equal(ours, theirs, strict=True)
        for result, declared in zip(results, self._types):
            for size, dim in zip(result.shape, declared.shape.dim):
                if dim.HasField("dim_value") and dim.dim_value != size:
                    raise Rejected("its shape is not the one that ONNX infers")
        return list(results)


kernel_for = functools.lru_cache(maxsize=256)(Kernel)


def run_step(code: str, operands: Mapping[str, Array], opset: int) -> list[Array]:
    signature = tuple((name, x.dtype, x.shape) for name, x in operands.items())
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return kernel_for(code, signature, opset).run(operands)
    except Exception as error:
        # The checker, the runtime and the reference share no other base.
        raise Rejected(str(error)) from None


def run_whole(model: onnx.ModelProto, feeds: Mapping[str, Array]) -> list[Array] | None:
    """None where the runtime lacks the opset or a kernel."""
    try:
        return list(session_of(model).run(None, dict(feeds)))
    except Exception:
        return None
