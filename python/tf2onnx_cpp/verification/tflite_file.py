"""A TFLite file as objects to edit, read with LiteRT's schema and not by the converter."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

# Kernels may count on the alignment that weights have in their file.
ALIGNMENT = 64
BUILTIN_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}


def items(vector: Any) -> list[Any]:
    """A file may leave out any vector."""
    return [] if vector is None else list(vector)


def subgraph_fields(operator: Any) -> Iterator[tuple[Any, str]]:
    """The options, and their fields, that name the subgraphs which the operator calls."""
    for options in (operator.builtinOptions, operator.builtinOptions2):
        fields = vars(options) if options else ()
        yield from ((options, field) for field in fields if field.endswith("SubgraphIndex"))


def address_of(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def member_of(bundle: bytes, member: str) -> bytes:
    """A bundle may hold bundles, whose models are called "inner.task/model.tflite"."""
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        if member in archive.namelist():
            return archive.read(member)
        inner, _, rest = member.partition(".task/")
        return member_of(archive.read(f"{inner}.task"), rest)


class TfliteFile:
    def __init__(self, path: Path, member: str) -> None:
        self.content = member_of(path.read_bytes(), member) if member else path.read_bytes()
        self.model = schema.ModelT.InitFromPackedBuf(self.content, 0)
        start = address_of(np.frombuffer(self.content, np.uint8))
        for buffer in items(self.model.buffers):
            if buffer.data is not None and len(buffer.data):
                buffer.offset, buffer.size = address_of(buffer.data) - start, len(buffer.data)
                buffer.data = None
        for subgraph in self.model.subgraphs:
            for tensor in items(subgraph.tensors):
                # TFLite Micro ignores another axis on a bias, and LiteRT refuses it.
                if tensor.quantization and len(items(tensor.shape)) == 1:
                    tensor.quantization.quantizedDimension = 0

    def signature(self, key: str) -> Any:
        signatures = items(self.model.signatureDefs)
        return next((each for each in signatures if text_of(each.signatureKey) == key), None)

    def op_of(self, operator: Any) -> str:
        code = self.model.operatorCodes[operator.opcodeIndex]
        builtin = max(code.builtinCode, code.deprecatedBuiltinCode)
        return text_of(code.customCode) or BUILTIN_NAMES.get(builtin, str(builtin))

    def code_for(self, op: str) -> int:
        builtin = getattr(schema.BuiltinOperator, op)
        code = schema.OperatorCodeT()
        code.builtinCode, code.deprecatedBuiltinCode = builtin, min(builtin, 127)
        self.model.operatorCodes = [*items(self.model.operatorCodes), code]
        return len(self.model.operatorCodes) - 1

    def keep_only(self, main: Any) -> None:
        """Leaves `main` and what it calls: the rest may hold operators that LiteRT lacks."""
        subgraphs = [main]
        positions: dict[int, int] = {}
        codes: dict[int, int] = {}
        for subgraph in subgraphs:
            for operator in items(subgraph.operators):
                operator.opcodeIndex = codes.setdefault(operator.opcodeIndex, len(codes))
                for options, field in subgraph_fields(operator):
                    called = getattr(options, field)
                    if called not in positions:
                        positions[called] = len(subgraphs)
                        subgraphs.append(self.model.subgraphs[called])
                    setattr(options, field, positions[called])
        self.model.subgraphs = subgraphs
        self.model.operatorCodes = [self.model.operatorCodes[code] for code in codes]
        # Both refer to the former positions.
        self.model.signatureDefs = self.model.metadata = None

    def operators(self) -> list[Any]:
        return [each for subgraph in self.model.subgraphs for each in items(subgraph.operators)]

    def table(self) -> bytes:
        builder = schema.flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def finish(self) -> bytes:
        """The edited tables, then the whole original for its weights, which may exceed 2 GB."""
        start = -(-len(self.table()) // ALIGNMENT) * ALIGNMENT
        for buffer in items(self.model.buffers):
            buffer.offset += start if buffer.offset > 1 else 0
        for operator in self.operators():
            operator.largeCustomOptionsOffset += start if operator.largeCustomOptionsSize else 0
        return self.table().ljust(start, b"\0") + self.content


def text_of(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")
