"""One-line cases of TFLite operators, each compared with LiteRT at several opsets.

A case is written in floats. Its `kinds` name the forms in which it is tried; the integer ones are
made from it as a converter would make them.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from harness import op_cases
from harness.converter import assert_same, assert_same_distribution
from harness.tflite_models import TfliteModel, options_of
from harness.tflite_operands import Operand, as_operand, range_of, result

PATH = "model.tflite"
FLOAT = ("float",)
INT8 = ("float", "int8")
EIGHT_BITS = (*INT8, "uint8")
# "dequantized" is int8 with --dequantize.
ALL_KINDS = (*EIGHT_BITS, "int16", "dequantized")
KERNELS = {
    "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "reference": OpResolverType.BUILTIN_REF,
    "xnnpack": OpResolverType.BUILTIN,
}
RUNS_WITH_STATE = 3
DECODED = np.vectorize(bytes.decode, otypes=[object])
# LiteRT's hybrid kernels round their data to 8 bits, which costs up to this share of the largest
# result. So a model is compared with the float kernel on the dequantized weights, and only that
# kernel with the hybrid one.
HYBRID_ERROR = 0.025


@dataclass
class Case:
    # Takes the main subgraph, and the indices of the operands and of the outputs.
    add_operators: Any
    operands: list
    outputs: list
    kind: str = "float"
    # The inputs' axes that keep their size in the run with free sizes; for each input, or one set
    # for all. None leaves that run out.
    fixed: Any = ()
    # The highest that "the lowest opset that works" may be.
    needs: int = 13
    kernels: str = "builtin"
    # Takes the operands' arrays, where LiteRT lacks the operator.
    reference: Any = None
    # All operands and outputs get one scale, as the kernel only moves levels.
    one_scale: bool = False
    # Where the kernel dictates the range of its output.
    output_range: Any = None
    # By how many levels a result may differ; one number, or one for each kind. LiteRT rounds ties
    # away from zero and multiplies in fixed point, so the default is 1, or 0 with `one_scale`.
    levels_off: Any = None
    has_state: bool = False
    # For random results: how many runs are compared, by distribution.
    draws: int = 0
    # ONNX ops and how many of each the model must have.
    ops: Any = None
    flags: tuple = ()
    assert_same: Any = assert_same

    @property
    def inputs(self):
        return [x for x in self.operands if x and x.role == "input"]

    def runs(self):
        """The arrays that each run is fed."""
        if self.has_state:
            return [[np.roll(x.array, i) for x in self.inputs] for i in range(RUNS_WITH_STATE)]
        return [[x.array for x in self.inputs]] * (self.draws or 1)

    def model(self, results=None, is_free=False):
        """The outputs declare the shapes of `results`."""
        model = TfliteModel()
        fixed = self.fixed if isinstance(self.fixed, list) else [self.fixed] * len(self.inputs)
        fixed = iter(fixed)

        def add(operand):
            shape = operand.array.shape
            if is_free and operand.role == "input":
                kept = {axis % max(len(shape), 1) for axis in next(fixed)}
                shape = [size if axis in kept else -1 for axis, size in enumerate(shape)]
            return operand.add_to(model.main, shape)

        inputs = [add(x) if x else -1 for x in self.operands]
        shapes = [np.shape(y) for y in results or [0] * len(self.outputs)]
        outputs = [
            y.add_to(model.main, [-1] * len(shape) if is_free else shape)
            for y, shape in zip(self.outputs, shapes)
        ]
        self.add_operators(model.main, inputs, outputs)
        return model

    def expected(self):
        """The outputs of each run."""
        if self.reference:
            return [self.reference(*[x.array for x in self.operands])]
        interpreter = Interpreter(
            model_content=self.model().to_bytes(),
            experimental_op_resolver_type=KERNELS[self.kernels],
        )
        interpreter.allocate_tensors()
        outputs = []
        for arrays in self.runs():
            for port, array in zip(interpreter.get_input_details(), arrays):
                interpreter.set_tensor(port["index"], array)
            interpreter.invoke()
            ports = interpreter.get_output_details()
            outputs.append([np.asarray(interpreter.get_tensor(y["index"])) for y in ports])
        return outputs

    def in_its_kind(self):
        if self.kind == "float":
            return self
        if self.kind == "hybrid":
            return self.with_weights(Operand.symmetric)
        dtype = np.dtype(self.kind.replace("dequantized", "int8"))
        return self.quantized(dtype)

    def with_weights(self, change):
        operands = [change(x) if x and x.role == "weights" else x for x in self.operands]
        return replace(self, operands=operands)

    def quantized(self, dtype):
        results = self.expected()[0]
        pairs = [*((x, x.array) for x in self.operands if x), *zip(self.outputs, results)]
        all_reals = [array for x, array in pairs if x.is_real]

        def stored(x, array, span=None):
            if x.role == "weights" and dtype != np.uint8:
                return x.symmetric()
            span = span or range_of(all_reals if self.one_scale else [array])
            return replace(x, axis=None).within(dtype, *span)

        operands = [
            stored(x, x.array) if x and x.is_real and x.role != "bias" else x for x in self.operands
        ]
        for i, x in enumerate(operands):
            if x and x.role == "bias":
                first, second = [y.scale for y in operands[:i] if y.scale is not None]
                wide = np.int64 if dtype == np.int16 else np.int32
                operands[i] = x.with_levels(wide, first * second)
        outputs = [
            stored(y, array, self.output_range) if y.is_real else y
            for y, array in zip(self.outputs, results)
        ]
        flags = ("--dequantize",) if self.kind == "dequantized" else ()
        return replace(self, operands=operands, outputs=outputs, flags=self.flags + flags)

    def results_in_each_runtime(self, model):
        """For each runtime, the outputs of each run."""
        state = []
        if names := list(model.inputs)[len(self.inputs) :]:
            with np.load(f"{model.path}.state.npz") as stored:
                state = [stored[name] for name in names]
        runs = []
        for arrays in self.runs():
            if "--dequantize" in self.flags:
                arrays = [x.reals(array) for x, array in zip(self.inputs, arrays)]
            arrays = [DECODED(x) if x.dtype == object else x for x in arrays]
            answers = list(model.in_each_runtime(*arrays, *state))
            runs.append([results[: len(self.outputs)] for results in answers])
            state = answers[-1][len(self.outputs) :]
        return zip(*runs)

    def compare_output(self, output, got, want):
        if output.scale is None:
            self.assert_same([got], [want])
            return
        off = self.levels_off
        off = off.get(self.kind) if isinstance(off, dict) else off
        off = int(not self.one_scale) if off is None else off
        assert got.shape == want.shape
        if "--dequantize" in self.flags:
            # A float result is not rounded to a level.
            assert got.dtype == np.float32
            got, off = got / output.scale + output.zero, off + 0.501
        else:
            assert got.dtype == want.dtype
        np.testing.assert_allclose(np.float64(got), np.float64(want), rtol=0, atol=off)

    def compare(self, model, expected):
        for runs in self.results_in_each_runtime(model):
            if self.draws:
                assert_same_distribution(runs, expected)
                continue
            for got, want in zip(runs, expected, strict=True):
                for arguments in zip(self.outputs, got, want, strict=True):
                    self.compare_output(*arguments)
        for op, count in (self.ops or {}).items():
            assert model.ops[op] == count, model.ops


def assert_same_after_rounding(results, expected):
    for got, want in zip(results, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=HYBRID_ERROR * np.abs(want).max())


def expected_of_hybrid(case):
    exact = case.with_weights(lambda x: Operand(x.reals(x.array), "constant")).expected()
    for rough_run, exact_run in zip(case.expected(), exact):
        assert_same_after_rounding(rough_run, exact_run)
    return exact


def check_case(case, opsets):
    case = case.in_its_kind()
    expected = expected_of_hybrid(case) if case.kind == "hybrid" else case.expected()
    # Quantizing has nothing to do with sizes.
    has_free_run = case.fixed is not None and case.kind == "float"
    for is_free in (False, True) if has_free_run else (False,):
        tried = opsets[::2] if is_free else opsets
        case.model(expected[0], is_free).save(PATH)
        for model in op_cases.models_at(case, tried, case.needs, PATH):
            case.compare(model, expected)


SETTINGS = {field.name for field in fields(Case)}


def graph_case(name, add_operators, *operands, gives=np.float32, kinds=FLOAT, **settings):
    """A test for each kind. `gives` has the type or the `result` of each output."""
    outputs = [
        y if isinstance(y, Operand) else result(y)
        for y in (gives if isinstance(gives, list) else [gives])
    ]
    operands = list(map(as_operand, operands))
    return [
        pytest.param(Case(add_operators, operands, outputs, kind, **settings), id=f"{name}-{kind}")
        for kind in kinds
    ]


def case(name, *operands, gives=None, kinds=FLOAT, raw_options=None, version=1, **more):
    """The name begins with the operator. `more` has its options, and the fields of `Case`."""
    op = name.split()[0]
    settings = {key: more.pop(key) for key in SETTINGS & set(more)}

    def add_operator(graph, inputs, outputs):
        operator = graph.op(op, inputs, outputs, raw_options or options_of(op, **more))
        graph.model.table.operatorCodes[operator.opcodeIndex].version = version

    if gives is None:
        tensors = [x for x in map(as_operand, operands) if x]
        gives = np.float32 if any(x.is_real for x in tensors) else tensors[0].array.dtype
    label = "_".join(name.split())
    return graph_case(label, add_operator, *operands, gives=gives, kinds=kinds, **settings)


def cases_test(groups):
    """The test function for a list of what `case` and `graph_case` return."""
    return op_cases.cases_test([each for group in groups for each in group], check_case)
