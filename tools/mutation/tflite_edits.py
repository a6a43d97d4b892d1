"""Damage to a TFLite model that leaves its FlatBuffer valid."""

from __future__ import annotations

import contextlib
import copy
import struct
from collections import defaultdict
from random import Random
from typing import Any

import flatbuffers  # type: ignore[import-untyped, unused-ignore]
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from mutation.odd_values import FLOATS, INTEGERS, SIZES, WIDE_INTEGERS, edit_list


def values_of(enum: type) -> list[int]:
    return [value for name, value in vars(enum).items() if not name.startswith("_")]


def listed(values: Any) -> list[Any]:
    return [] if values is None else list(values)


TYPES = values_of(schema.TensorType)
BUILTINS = [name for name in vars(schema.BuiltinOperator) if name.isupper()]
# Enums and axes have these, and they fit every field.
SMALL_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7, 9, 64]


class Editor:
    """Edits one operator or what it uses. Each public method is one kind of edit."""

    def __init__(self, model: Any, random: Random) -> None:
        self.model = model
        self.random = random
        by_code = defaultdict(list)
        for subgraph in model.subgraphs:
            for operator in listed(subgraph.operators):
                by_code[operator.opcodeIndex].append((subgraph, operator))
        # A rare operator is as likely as a common one.
        self.subgraph, self.operator = random.choice(by_code[random.choice(sorted(by_code))])
        self.tensors = self.subgraph.tensors
        operands = listed(self.operator.inputs) + listed(self.operator.outputs)
        self.operands = [self.tensors[i] for i in operands if 0 <= i < len(self.tensors)]
        self.tensor = random.choice(self.operands or self.tensors)

    def _edit_list(self, table: Any, field: str, choices: list[Any]) -> None:
        values = listed(getattr(table, field))
        edit_list(values, choices, self.random)
        setattr(table, field, values)

    def _edit_field(self, table: Any) -> None:
        """Any number or list of numbers, at any depth."""
        fields = {name: value for name, value in vars(table).items() if value is not None}
        if not fields:
            return
        name = self.random.choice(sorted(fields))
        value = fields[name]
        if isinstance(value, list) and value and hasattr(value[0], "Pack"):
            value = self.random.choice(value)
        if hasattr(value, "Pack"):
            self._edit_field(value)
        elif isinstance(value, bool):
            setattr(table, name, not value)
        elif isinstance(value, int):
            setattr(table, name, self.random.choice(self.random.choice([INTEGERS, SMALL_NUMBERS])))
        elif isinstance(value, float):
            setattr(table, name, self.random.choice(FLOATS))
        elif isinstance(value, bytes):
            setattr(table, name, self.random.choice([None, b"", b"\xff\x1b", value[:-1]]))
        else:
            self._edit_list(
                table, name, FLOATS if np.asarray(value).dtype.kind == "f" else INTEGERS
            )

    def _indices(self) -> list[int]:
        return [-1, -2, len(self.tensors), *self.random.choices(range(len(self.tensors)), k=9)]

    def rewire(self) -> None:
        self._edit_list(self.operator, "inputs", self._indices())

    def leave_input_out(self) -> None:
        self._edit_list(self.operator, "inputs", [-1])

    def change_outputs(self) -> None:
        self._edit_list(self.operator, "outputs", self._indices())

    def change_ports(self) -> None:
        self._edit_list(self.subgraph, self.random.choice(["inputs", "outputs"]), self._indices())

    def shuffle_inputs(self) -> None:
        self.operator.inputs = listed(self.operator.inputs)
        self.random.shuffle(self.operator.inputs)

    def move_operator(self) -> None:
        operators = self.subgraph.operators
        if self.random.random() < 0.5:
            operators.remove(self.operator)
        operators.insert(self.random.randint(0, len(operators)), copy.copy(self.operator))

    def swap_operator(self) -> None:
        """For any builtin one, with its options if they go by its name."""
        name = self.random.choice(BUILTINS)
        code = getattr(schema.BuiltinOperator, name)
        self.operator.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        options = name.title().replace("_", "") + "Options"
        if hasattr(schema.BuiltinOptions, options):
            self.operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            self.operator.builtinOptions = getattr(schema, options + "T")()

    def change_option(self) -> None:
        if options := self.operator.builtinOptions or self.operator.builtinOptions2:
            self._edit_field(options)
        elif content := listed(self.operator.customOptions):
            content[self.random.randrange(len(content))] = self.random.choice([0, 1, 2, 127, 255])
            self.operator.customOptions = content

    def drop_options(self) -> None:
        self.operator.builtinOptions = self.operator.builtinOptions2 = None
        self.operator.customOptions = None

    def change_tensor(self) -> None:
        self._edit_field(self.tensor)

    def change_shape(self) -> None:
        self._edit_list(self.tensor, "shape", INTEGERS)
        self.tensor.shapeSignature = None

    def change_input_shape(self) -> None:
        for index in listed(self.subgraph.inputs):
            if 0 <= index < len(self.tensors):
                self.tensor = self.tensors[index]
                self.change_shape()

    def change_size(self) -> None:
        """Wherever a shape has it, so that huge and empty tensors get past the checks."""
        old = self.random.choice(listed(self.tensor.shape) or [1])
        new = self.random.choice([-1, *(size for size in SIZES if size < 2**31)])
        for tensor in self.tensors:
            tensor.shape = [new if size == old else size for size in listed(tensor.shape)]
            tensor.shapeSignature = None

    def feed_operand(self) -> None:
        """With its constant or computed value gone, it can have any shape and type."""
        self.subgraph.operators = self.subgraph.operators[
            self.subgraph.operators.index(self.operator) :
        ]
        read = [i for i in listed(self.operator.inputs) if 0 <= i < len(self.tensors)]
        chosen = self.tensors.index(self.tensor)
        self.subgraph.inputs = [i for i in read if i == chosen or not self._data(self.tensors[i])]
        self.subgraph.outputs = self.operator.outputs
        self.model.subgraphs[0], self.model.signatureDefs = self.subgraph, None
        self.random.choice([self.change_shape, self.change_type, self.change_size])()

    def change_type(self) -> None:
        """Of one tensor, or of all like it, so that the graph still agrees with itself."""
        old, new = self.tensor.type, self.random.choice(TYPES)
        for tensor in self.random.choice([[self.tensor], self.operands, self.tensors]):
            if tensor.type == old:
                tensor.type = new

    def change_quantization(self) -> None:
        if self.tensor.quantization and self.random.random() < 0.7:
            choices: dict[str, list[Any]] = {"scale": FLOATS, "zeroPoint": WIDE_INTEGERS}
            field = self.random.choice(sorted(choices))
            self._edit_list(self.tensor.quantization, field, choices[field])
        else:
            self.tensor.quantization = copy.deepcopy(self.random.choice(self.tensors).quantization)

    def change_sparsity(self) -> None:
        if layouts := [tensor.sparsity for tensor in self.tensors if tensor.sparsity]:
            self._edit_field(self.random.choice(layouts))

    def _data(self, tensor: Any) -> bytes:
        buffers = self.model.buffers
        data = buffers[tensor.buffer].data if 0 <= tensor.buffer < len(buffers) else None
        return b"" if data is None else bytes(data)

    def change_constant(self) -> None:
        constants = [tensor for tensor in self.operands if len(self._data(tensor)) >= 4]
        if not constants:
            return
        tensor = min(self.random.choices(constants, k=2), key=lambda each: len(self._data(each)))
        words = np.frombuffer(self._data(tensor), np.uint8).copy()
        is_float = tensor.type == schema.TensorType.FLOAT32
        view = words[: len(words) // 4 * 4].view(np.float32 if is_float else np.int32)
        view[self.random.randrange(len(view))] = self.random.choice(
            FLOATS if is_float else INTEGERS
        )
        self.model.buffers[tensor.buffer].data = words

    def share_buffer(self) -> None:
        self.tensor.buffer = self.random.randint(0, len(self.model.buffers))

    def make_variable(self) -> None:
        self.tensor.isVariable = not self.tensor.isVariable

    def duplicate_name(self) -> None:
        self.tensor.name = self.random.choice(self.tensors).name

    def change_signature(self) -> None:
        if self.model.signatureDefs:
            self._edit_field(self.random.choice(self.model.signatureDefs))


# Edits that get past the first checks are chosen more often, as they reach the most code.
EDITS = [name for name in vars(Editor) if not name.startswith("_")]
EDITS += ["change_option", "change_constant", "feed_operand", "swap_operator", "change_type"] * 2


def unpack(content: bytes) -> Any:
    """With the weights that follow the FlatBuffer inside it."""
    model = schema.ModelT.InitFromPackedBuf(content)
    for buffer in model.buffers:
        if buffer.offset > 1:
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    return model


def edit_tflite(content: bytes, random: Random) -> tuple[bytes, str] | None:
    """The damaged content and what was done, unless the file is damaged already."""
    # An edit may choose a number that its field can't hold.
    for _ in range(5):
        with contextlib.suppress(struct.error, TypeError, ValueError, OverflowError):
            model = unpack(content)
            edits = random.choices(EDITS, k=random.choice([1, 1, 2, 3]))
            for edit in edits:
                getattr(Editor(model, random), edit)()
            builder = flatbuffers.Builder(len(content))
            builder.Finish(model.Pack(builder), b"TFL3")
            return bytes(builder.Output()), "+".join(edits)
    return None
