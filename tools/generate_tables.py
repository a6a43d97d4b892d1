"""Regenerate the tables that the binary embeds: tools/python tools/generate_tables.py

With --check it writes nothing, and fails when they differ from what the pinned judges say.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

SOURCES = Path(__file__).resolve().parent.parent / "src"
LOWEST_OPSET = 7
# The newest that the libonnx of environment.yml knows. Its checker rejects types that came later.
CHECKED_OPSET = 27
ELEMENT_TYPES = {"float": "float32", "double": "float64"} | {
    name: name
    for name in ["float16", "bfloat16", "bool", "string"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
}


def op_def_rows() -> Iterator[str]:
    yield f"# The signatures of TensorFlow {tf.__version__}'s ops (Apache-2.0), sorted by name."
    buffer = pywrap_tf_session.TF_GetAllOpList()
    registry = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(buffer))
    for op in sorted(registry.op, key=lambda op: op.name):
        signature = op_def_pb2.OpDef()
        for side in ("input_arg", "output_arg"):
            for arg in getattr(op, side):
                fields = ("name", "type", "type_attr", "number_attr", "type_list_attr")
                getattr(signature, side).add(**{field: getattr(arg, field) for field in fields})
        for attr in op.attr:
            if attr.HasField("default_value"):
                signature.attr.add(name=attr.name, default_value=attr.default_value)
        text = text_format.MessageToString(signature, as_one_line=True)
        yield f"{op.name} {text.replace(' { ', '{').replace(' }', '}').replace(': ', ':')}".strip()


def element_types(type_strings: list[str]) -> set[str]:
    names = (text.removeprefix("tensor(").removesuffix(")") for text in type_strings)
    return {ELEMENT_TYPES[name] for name in names if name in ELEMENT_TYPES}


def positions(parameters: list[Any], variable: str) -> str:
    variadic = onnx.defs.OpSchema.FormalParameterOption.Variadic
    found = [
        f"{index}+" if parameter.option == variadic else str(index)
        for index, parameter in enumerate(parameters)
        if parameter.type_str == variable
    ]
    return ",".join(found) or "-"


def runtime_of(python: str) -> dict[str, Any]:
    script = Path(__file__).with_name("list_kernels.py")
    runtime: dict[str, Any] = json.loads(subprocess.check_output([python, script]))
    return runtime


def kernels_for(schema: Any, runtime: dict[str, Any]) -> list[dict[str, Any]]:
    def serves(first: int, last: int) -> bool:
        # An open-ended kernel serves only the schema version that it was written for.
        version: int = schema.since_version
        return first == version or first <= version <= last < 1000

    return [k for k in runtime["kernels"] if k["op"] == schema.name and serves(*k["versions"])]


def checked_types(op: str, variable: str) -> set[str]:
    constraints = onnx.defs.get_schema(op, CHECKED_OPSET).type_constraints
    return element_types(
        [
            t
            for each in constraints
            if each.type_param_str == variable
            for t in each.allowed_type_strs
        ]
    )


def kernel_rows_of(schema: Any, runtimes: list[dict[str, Any]]) -> Iterator[str]:
    version = schema.since_version
    matching = [kernels_for(schema, each) for each in runtimes if version <= each["newest_opset"]]
    if not matching:
        return
    if schema.name == "HardSwish":  # ONNX Runtime inlines it as HardSigmoid and Mul.
        yield f"{schema.name} {version} 0 0 float16,float32"
        return
    if schema.name == "GroupNormalization" and not schema.deprecated:  # It is inlined too.
        yield f"{schema.name} {version} 0,1,2 0 float32"
        return
    if schema.deprecated or not all(matching):
        yield f"{schema.name} {version}"
        return
    if not schema.type_constraints:
        yield f"{schema.name} {version} - - -"  # Its types are fixed.
    for constraint in schema.type_constraints:
        variable, allowed = constraint.type_param_str, constraint.allowed_type_strs
        runs = element_types(allowed)
        if version > CHECKED_OPSET:
            runs &= checked_types(schema.name, variable)
        if schema.name in ("GRU", "LSTM"):
            runs.discard("float64")  # The kernel is listed, and fails when it runs.
        for kernels in matching:
            types = element_types([t for k in kernels for t in k["types"].get(variable, allowed)])
            # ONNX Runtime itself casts float16 to float32 and back.
            runs &= types | {"float16"} if "float32" in types else types
        where = f"{positions(schema.inputs, variable)} {positions(schema.outputs, variable)}"
        yield f"{schema.name} {version} {where} {','.join(sorted(runs)) or '-'}"


def kernel_rows() -> Iterator[str]:
    runtimes = [runtime_of(os.environ["TF2ONNX_CPP_OLDER_PYTHON"]), runtime_of(sys.executable)]
    versions = " and ".join(f"{r['version']} (to opset {r['newest_opset']})" for r in runtimes)
    yield f"# The types that ONNX allows and that ONNX Runtime {versions} run on CPU."
    yield "# op, first opset, then for one type variable: inputs, outputs, types (none: no kernel)."
    schemas = [s for s in onnx.defs.get_all_schemas_with_history() if not s.domain]
    for schema in sorted(schemas, key=lambda s: (s.name, s.since_version)):
        superseded = any(
            other.name == schema.name and schema.since_version < other.since_version <= LOWEST_OPSET
            for other in schemas
        )
        if not superseded:
            yield from kernel_rows_of(schema, runtimes)


def tables() -> dict[Path, str]:
    rows = {"tf_ops/op_defs.txt": op_def_rows(), "legalize/onnx/kernels.txt": kernel_rows()}
    heading = "# Written by tools/generate_tables.py.\n"
    return {SOURCES / name: heading + "\n".join(lines) + "\n" for name, lines in rows.items()}


if __name__ == "__main__":
    for path, content in tables().items():
        if "--check" not in sys.argv:
            path.write_text(content)
        elif path.read_text() != content:
            sys.exit(f"{path.name} is stale: run tools/python tools/generate_tables.py")
