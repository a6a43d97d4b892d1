"""TFLite files written by hand, with the operators and layouts that no converter makes."""

from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

_RENAMED_TYPES = {"object": "STRING"}
# The operators whose table of options is not named after them.
_SHARED_OPTIONS = {
    "Conv3D": ["CONV_3D_TRANSPOSE"],
    "L2Norm": ["L2_NORMALIZATION"],
    "Pool2D": ["AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"],
    "Random": ["MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"],
    "Reducer": ["MEAN", "SUM", *(f"REDUCE_{x}" for x in ("ALL", "ANY", "MAX", "MIN", "PROD"))],
    "SequenceRNN": ["UNIDIRECTIONAL_SEQUENCE_RNN"],
}
_ENUMS = {
    "combiner": schema.CombinerType,
    "fusedActivationFunction": schema.ActivationFunctionType,
    "kernelType": schema.LSTMKernelType,
    "mode": schema.MirrorPadMode,
    "padding": schema.Padding,
    "reduceFunction": schema.ReduceWindowFunction,
    "weightsFormat": schema.FullyConnectedOptionsWeightsFormat,
}
_SCHEMA_NAMES = {name.lower(): name for name in vars(schema)}


def tensor_type(dtype):
    """Takes a NumPy type, or the name of a type that NumPy lacks, such as "INT4"."""
    name = dtype if isinstance(dtype, str) and dtype.isupper() else np.dtype(dtype).name
    return getattr(schema.TensorType, _RENAMED_TYPES.get(name, name).upper())


def quantization(scale, zero=0, axis=0):
    scales = np.atleast_1d(np.float32(scale))
    zeros = np.broadcast_to(np.int64(zero), scales.shape).copy()
    return schema.QuantizationParametersT(scale=scales, zeroPoint=zeros, quantizedDimension=axis)


def options_of(op, **fields):
    """Takes the schema's field names, `activation` for the fused one, and enums by name."""
    if not hasattr(schema.BuiltinOperator, op):
        return flexbuffers.Dumps(fields)
    table = next((table for table, ops in _SHARED_OPTIONS.items() if op in ops), op)
    name = _SCHEMA_NAMES.get(table.replace("_", "").lower() + "optionst")
    if name is None and not fields:
        return None
    values = {}
    for field, value in fields.items():
        first, *rest = ("fused_activation_function" if field == "activation" else field).split("_")
        key = first + "".join(map(str.title, rest))
        values[key] = getattr(_ENUMS[key], value) if key in _ENUMS else value
    return getattr(schema, name)(**values)


def packed(levels, bits):
    """The bytes of levels of 2 or 4 bits, with the first in the lowest bits."""
    digits = np.unpackbits(levels.astype(np.uint8).reshape(-1, 1), 1, bits, "little")
    return np.packbits(digits, bitorder="little").tobytes()


def bytes_of(array):
    if array.dtype != object:
        return array.tobytes()
    ends = np.cumsum([4 * (array.size + 2), *map(len, array.flat)])
    return np.int32([array.size, *ends]).tobytes() + b"".join(array.flat)


class Subgraph:
    """Each method that makes a tensor returns its index."""

    def __init__(self, model, name):
        self.model = model
        self.index = len(model.table.subgraphs)
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=name)
        model.table.subgraphs.append(self.table)

    def tensor(self, shape=(), dtype=np.float32, name=None, **fields):
        """A size of -1 is free. `fields` are those of the schema, such as `quantization`."""
        tensor = schema.TensorT(
            shape=[1 if size < 0 else size for size in shape],
            shapeSignature=list(shape) if -1 in shape else None,
            type=tensor_type(dtype),
            name=f"t{len(self.table.tensors)}" if name is None else name,
            **fields,
        )
        self.table.tensors.append(tensor)
        return len(self.table.tensors) - 1

    def input(self, *args, **fields):
        self.table.inputs.append(self.tensor(*args, **fields))
        return self.table.inputs[-1]

    def output(self, *args, **fields):
        self.table.outputs.append(self.tensor(*args, **fields))
        return self.table.outputs[-1]

    def constant(self, array, **fields):
        array = np.asarray(array)
        buffer = self.model.buffer(bytes_of(array))
        return self.tensor(array.shape, array.dtype, buffer=buffer, **fields)

    def op(self, name, inputs, outputs, options=None):
        """`options` is an object such as `schema.AddOptionsT()`, or a custom operator's bytes."""
        operator = schema.OperatorT(
            opcodeIndex=self.model.code(name), inputs=list(inputs), outputs=list(outputs)
        )
        kind = type(options).__name__.removesuffix("T")
        if isinstance(options, (bytes, bytearray)):
            operator.customOptions = np.frombuffer(options, np.uint8)
        elif hasattr(schema.BuiltinOptions, kind):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = options
        elif options is not None:
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            operator.builtinOptions2 = options
        self.table.operators.append(operator)
        return operator

    def apply(self, name, *inputs, shape=(), dtype=np.float32, **options):
        """Adds an operator with one result."""
        result = self.tensor(shape, dtype)
        self.op(name, inputs, [result], options_of(name, **options))
        return result


class TfliteModel:
    def __init__(self):
        self.table = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        self.codes = {}
        self.main = self.subgraph("main")

    def subgraph(self, name=None):
        return Subgraph(self, name)

    def buffer(self, data):
        self.table.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return len(self.table.buffers) - 1

    def code(self, name):
        """A name that is no builtin's is a custom operator."""
        if name not in self.codes:
            builtin = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
            self.codes[name] = len(self.table.operatorCodes)
            self.table.operatorCodes.append(
                schema.OperatorCodeT(
                    builtinCode=builtin,
                    deprecatedBuiltinCode=min(builtin, 127),
                    customCode=name if builtin == schema.BuiltinOperator.CUSTOM else None,
                )
            )
        return self.codes[name]

    def to_bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.table.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, path="model.tflite"):
        Path(path).write_bytes(self.to_bytes())
        return path
