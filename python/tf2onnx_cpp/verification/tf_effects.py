"""Keeps a model from reaching outside the session: it writes no file, and reads only its own.

An op with state runs only if it is known to keep that state in memory.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from .failure import UNSUPPORTED, Failure
from .tf_graph import functions_named_by


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# No result depends on these, so they are left out.
ONLY_WRITES = any_of(
    "WriteFile|PrintV2|Save|SaveV2|SaveSlices|MergeV2Checkpoints|ImportEvent",
    r"Write\w*Summary|(Create|Flush|Close)Summary\w*Writer",
)
# These write only where `debug_urls` says.
DEBUGS = any_of(r"Debug(Identity|NanCount|NumericSummary)(V\d)?")
# By op, the input that is a path.
READS = {
    "ReadFile": 0,
    "Restore": 0,
    "RestoreSlice": 0,
    "RestoreV2": 0,
    "InitializeTableFromTextFile": 1,
    "InitializeTableFromTextFileV2": 1,
}
IN_MEMORY = any_of(
    "NoOp|ControlTrigger|Assert|Print|CheckNumerics(V2)?|DeepCopy|Empty|GuaranteeConst",
    "(Xla)?(If|While)|Case|StatefulPartitionedCall|DeviceIndex|Timestamp|SummaryWriter",
    r"(Temporary)?Variable(V2|Shape)?|Var(Handle|IsInitialized)Op|(Read|Assign\w*)VariableOp",
    "DisableCopyOnRead|DestroyResourceOp|Mutex(V2|Lock)|ConsumeMutexLock",
    r"Resource(Gather|Scatter|Apply|SparseApply|CountUpTo|StridedSliceAssign)\w*",
    r"(Anonymous)?(Mutable)?(Dense)?HashTable\w*|LookupTable\w+|InitializeTable(V2)?",
    r"TensorArray\w*|Stack(Push|Pop|Close)?(V2)?|CudnnRNN(V\d)?|BoostedTrees\w+",
    r"Random(Uniform|StandardNormal|Gamma|Poisson|Shuffle|Crop)(Int|V2)?|Multinomial",
    r"(Parameterized)?TruncatedNormal|SampleDistortedBoundingBox(V2)?|StatelessRandomGetAlg",
    r"Stateful(Uniform|StandardNormal|TruncatedNormal|RandomBinomial)\w*|Rng(ReadAnd)?Skip",
    "NonDeterministicInts|(All|Uniform|LogUniform)CandidateSampler",
)
# Ops that TensorFlow calls stateless, though they may run other code, or open a file or a socket.
SUSPECT_OP = any_of(
    "Dataset|PyFunc|CustomCall|XlaLaunch|TPU|Reader|Immutable|ecodeProto|ncodeProto"
)
SUSPECT_ARGUMENT = any_of("file|path|director|url|address|^pattern$")


def reaches_outside(op: str) -> bool:
    definition = op_def_registry.get(op)
    # What is not registered is a function of the model, or fails to load.
    if definition is None or IN_MEMORY.fullmatch(op):
        return False
    if definition.is_stateful or not definition.output_arg or SUSPECT_OP.search(op):
        return True
    return "Regex" not in op and any(
        SUSPECT_ARGUMENT.search(each.name)
        for each in (*definition.input_arg, *definition.attr)
        if each.type in (tf.string.as_datatype_enum, "string", "list(string)")
    )


def can_be_confined(op: str) -> bool:
    return op in READS or bool(ONLY_WRITES.fullmatch(op) or DEBUGS.fullmatch(op))


def obstacles(nodes: Iterable[Any]) -> Iterator[tuple[str, str]]:
    """The names and ops of the nodes that must not run."""
    for node in nodes:
        op, *called = functions_named_by(node)
        if reaches_outside(op) and not can_be_confined(op):
            yield node.name, op
        yield from ((node.name, each) for each in called if reaches_outside(each))


def refuse(name: str, op: str) -> Failure:
    return Failure(
        UNSUPPORTED,
        f"the node {name} ({op}) could reach files or the network, so "
        "TensorFlow is not given this model; give the expected outputs with --data",
    )


def input_types(node: Any) -> list[int]:
    definition = op_def_registry.get(node.op)
    values = {each.name: each.default_value for each in definition.attr} | dict(node.attr)
    types: list[int] = []
    for each in definition.input_arg:
        if each.type_list_attr:
            types += values[each.type_list_attr].list.type
        else:
            types.append(each.type or values[each.type_attr].type)
    return types


def leave_out(node: Any) -> None:
    """The node keeps its inputs, as the nodes that are ordered before it must still run."""
    types = input_types(node)
    node.op = "IdentityN"
    node.ClearField("attr")
    node.attr["T"].list.type.extend(types)


def literal(path: Path | str) -> str:
    """For RE2, which takes only UTF-8."""
    return "".join(f"\\x{byte:02x}" if byte < 0x80 else r"\C" for byte in os.fsencode(path))


def readable_paths(folder: Path, checkpoint: Path | None) -> str:
    """A pattern for what lies in the model's folder, and for the checkpoint in the working one."""
    not_upwards = r"(?:[^/.][^/]*|\.[^/.][^/]*|\.\.[^/]+|\.)"
    inside = f"{literal(str(folder).rstrip('/'))}(?:/+{not_upwards})+"
    return f"{inside}|{literal(f'./{checkpoint.name}')}[^/]*" if checkpoint else inside


def guard_path(node: Any, nodes: Any, readable: str, in_function: bool) -> None:
    """Any other path becomes empty, so that reading fails."""
    name, taken = f"{node.name}/verify_path", {each.name for each in nodes}
    while name in taken:
        name += "_"
    guard = nodes.add(name=name, op="StaticRegexReplace", input=[node.input[READS[node.op]]])
    guard.attr["pattern"].s = f"(?s)^(?:({readable})|\\C*)$".encode()
    guard.attr["rewrite"].s = rb"\1"
    guard.attr["replace_global"].b = False
    node.input[READS[node.op]] = f"{name}:output:0" if in_function else name


def bodies_of(graph_def: Any) -> list[Any]:
    return [graph_def.node, *(function.node_def for function in graph_def.library.function)]


def confine(graph_def: Any, readable: str) -> None:
    """Changes the graph and all its functions, or fails."""
    for number, nodes in enumerate(bodies_of(graph_def)):
        for obstacle in obstacles(nodes):
            raise refuse(*obstacle)
        for node in list(nodes):
            if ONLY_WRITES.fullmatch(node.op):
                leave_out(node)
            elif DEBUGS.fullmatch(node.op):
                node.attr.pop("debug_urls", None)
            elif node.op in READS:
                guard_path(node, nodes, readable, in_function=number > 0)


def require_no_effects(graph_def: Any) -> None:
    """For a model that TensorFlow loads as it is."""
    for nodes in bodies_of(graph_def):
        for node in nodes:
            for op in filter(reaches_outside, functions_named_by(node)):
                raise refuse(node.name, op)
