"""A model for LiteRT that takes and gives any tensors and state of a subgraph."""

from __future__ import annotations

import copy
from collections import Counter
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from .failure import UNSUPPORTED, Failure
from .plan import Levels, Origin
from .tflite_file import TfliteFile, items, subgraph_fields, text_of

TYPE_NAMES = {
    code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()
}
# It leaves its spare slots unwritten.
DETECTION = "TFLite_Detection_PostProcess"


def operands(operator: Any) -> list[int]:
    return [index for index in items(operator.inputs) if index >= 0]


def tensor_for_state(origin: Origin) -> Any:
    tensor = schema.TensorT()
    dtype = origin.levels.dtype if origin.levels else origin.dtype
    tensor.name, tensor.type = origin.variable, getattr(schema.TensorType, dtype.upper())
    if origin.levels:
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale = [origin.levels.scale]
        tensor.quantization.zeroPoint = [origin.levels.zero_point]
    return tensor


class TflitePart:
    """`feed` and `fetch` return the index by which the interpreter knows the tensor."""

    def __init__(self, file: TfliteFile, signature_key: str) -> None:
        self.file = file
        self.signature = file.signature(signature_key)
        self.main = copy.deepcopy(
            file.model.subgraphs[self.signature.subgraphIndex if self.signature else 0]
        )
        self.tensors: list[Any] = items(self.main.tensors)
        self.operators: list[Any] = items(self.main.operators)
        self.own_inputs = set(items(self.main.inputs))
        self.fed: list[int] = []
        self.fetched: list[int] = []
        # For a tensor that is fed: the copy that its operator writes instead.
        self.computed: dict[int, int] = {}

    def index_of(self, origin: Origin, side: str) -> int:
        """A key is looked up anew, so that the converter's reading of the signature is checked."""
        if self.signature and not origin.variable and origin.key != origin.tensor:
            for entry in items(getattr(self.signature, side)):
                if text_of(entry.name) == origin.key:
                    return int(entry.tensorIndex)
        if origin.index is None:
            raise Failure(
                UNSUPPORTED,
                f"LiteRT can't reach {origin.variable or origin.tensor}, which is inside a loop or "
                "a branch; give the expected outputs with --data, or convert with --reset-state",
            )
        return origin.index

    def levels_of(self, index: int) -> Levels | None:
        tensor = self.tensors[index]
        parameters, dtype = tensor.quantization, TYPE_NAMES[tensor.type]
        if "int" not in dtype or not parameters or len(items(parameters.scale)) != 1:
            return None
        return Levels(dtype, float(parameters.scale[0]), int([*items(parameters.zeroPoint), 0][0]))

    def layer_tensors(self) -> set[int]:
        """Those that one operator computes, and not only from weights."""
        varying = self.own_inputs | {i for i, each in enumerate(self.tensors) if each.isVariable}
        writes: Counter[int] = Counter()
        for operator in self.operators:
            if not operands(operator) or not varying.isdisjoint(operands(operator)):
                varying.update(items(operator.outputs))
                writes.update(items(operator.outputs))
        return {index for index, count in writes.items() if count == 1 and not self.is_state(index)}

    def is_state(self, index: int) -> bool:
        tensor = self.tensors[index]
        return bool(tensor.isVariable or tensor.type == schema.TensorType.RESOURCE)

    def add_tensor(self, tensor: Any) -> int:
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def new_operator(self, op: str, inputs: list[int], outputs: list[int]) -> Any:
        operator = schema.OperatorT()
        operator.opcodeIndex = self.file.code_for(op)
        operator.inputs, operator.outputs = inputs, outputs
        return operator

    def new_handle(self, origin: Origin) -> Any:
        tensor = schema.TensorT()
        tensor.name, tensor.type = origin.variable, schema.TensorType.RESOURCE
        handle = self.new_operator("VAR_HANDLE", [], [self.add_tensor(tensor)])
        handle.builtinOptionsType = schema.BuiltinOptions.VarHandleOptions
        handle.builtinOptions = options = schema.VarHandleOptionsT()
        options.container, options.sharedName = origin.container, origin.variable
        return handle

    def feed(self, origin: Origin) -> int:
        if origin.container is not None:
            index, handle = self.add_tensor(tensor_for_state(origin)), self.new_handle(origin)
            write = self.new_operator("ASSIGN_VARIABLE", [*handle.outputs, index], [])
            ops = [self.file.op_of(operator) for operator in self.operators]
            start = ops.index("CALL_ONCE") + 1 if "CALL_ONCE" in ops else 0
            self.operators[start:start] = [handle, write]
        else:
            index = self.index_of(origin, "inputs")
        if self.tensors[index].isVariable:
            # Such an operator would put the first value in place of what is fed.
            self.operators = [
                each
                for each in self.operators
                if self.file.op_of(each) != "DEQUANTIZE"
                or items(each.outputs) != [index]
                or self.tensors[each.inputs[0]].type != schema.TensorType.FLOAT16
            ]
        elif index not in self.fed:
            self.fed.append(index)
            self.computed[index] = self.add_tensor(copy.copy(self.tensors[index]))
            self.tensors[index].buffer = 0
        return index

    def fetch(self, origin: Origin, as_computed: bool = False) -> int:
        """`as_computed` gives what its operator makes of a tensor that is fed as well."""
        if origin.container is not None:
            index, handle = self.add_tensor(tensor_for_state(origin)), self.new_handle(origin)
            self.operators += [handle, self.new_operator("READ_VARIABLE", handle.outputs, [index])]
        else:
            index = self.index_of(origin, "outputs")
        self.fetched.append(self.computed[index] if as_computed else index)
        return self.fetched[-1]

    def runnable_operators(self) -> list[Any]:
        starved = self.own_inputs - set(self.fed)
        runnable = []
        for operator in self.operators:
            operator.outputs = [self.computed.get(i, i) for i in items(operator.outputs)]
            if starved.isdisjoint(operands(operator)):
                runnable.append(operator)
            else:
                starved.update(operator.outputs)
        return runnable

    def needed_operators(self) -> list[Any]:
        """Whatever may write state is needed once a later operator may read it."""
        needed = set(self.fetched)
        reads_state = any(map(self.is_state, needed))
        kept = []
        for operator in reversed(self.runnable_operators()):
            has_state = any(map(self.is_state, operands(operator))) or any(
                subgraph_fields(operator)
            )
            if (has_state and reads_state) or not needed.isdisjoint(operator.outputs):
                kept.append(operator)
                needed.update(operands(operator))
                reads_state = reads_state or has_state
        return kept[::-1]

    def finish(self) -> bytes:
        main = self.main
        main.tensors, main.operators = self.tensors, self.needed_operators()
        main.inputs = self.fed
        main.outputs = [i for i in dict.fromkeys(self.fetched) if not self.tensors[i].isVariable]
        for operator in main.operators:
            for index in operator.outputs if self.file.op_of(operator) == DETECTION else ():
                # LiteRT zeroes a variable, and lets no other tensor use its memory.
                self.tensors[index].isVariable = True
        self.file.keep_only(main)
        return self.file.finish()
