"""The fused ops of TensorFlow.js, written out in ops that TensorFlow has."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

PLAIN_OPS = {
    "_FusedConv2D": "Conv2D",
    "_FusedMatMul": "MatMul",
    "_FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
    "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
}


class Expansion:
    """Adds the ops that compute what one node does, which then only passes their result on."""

    def __init__(self, node: Any, nodes: Any, in_function: bool) -> None:
        self.node, self.nodes, self.in_function = node, nodes, in_function
        self.operands = iter([each for each in node.input if not each.startswith("^")])
        self.controls = [each for each in node.input if each.startswith("^")]

    def add(self, op: str, *inputs: str) -> str:
        name = f"{self.node.name}/verify_{op}{len(self.nodes)}"
        added = self.nodes.add(name=name, op=op, input=[*inputs, *self.controls])
        definition = op_def_registry.get(op)
        if definition is None:
            raise ValueError(f"{self.node.name} is fused with the unknown op {op}")
        added.attr["T"].type = tf.float32.as_datatype_enum
        for attribute in definition.attr:
            own = "leakyrelu_alpha" if attribute.name == "alpha" else attribute.name
            if own in self.node.attr:
                added.attr[attribute.name].CopyFrom(self.node.attr[own])
        return f"{name}:{definition.output_arg[0].name}:0" if self.in_function else name

    def step(self, op: str, x: str) -> str:
        if op == "Prelu":
            negative = self.add("Minimum", x, self.add("ZerosLike", x))
            return self.add(
                "AddV2", self.add("Relu", x), self.add("Mul", negative, next(self.operands))
            )
        if op in ("BiasAdd", "Add"):
            return self.add(op, x, next(self.operands))
        return x if op == "NoOp" else self.add(op, x)

    def replace_node(self) -> None:
        node, x = self.node, next(self.operands)
        if node.op == "Prelu":
            x = self.step("Prelu", x)
        else:
            x = self.add(PLAIN_OPS[node.op], x, next(self.operands))
            for op in node.attr["fused_ops"].list.s:
                x = self.step(op.decode(), x)
        node.op, node.input[:] = "Identity", [x]
        node.ClearField("attr")
        node.attr["T"].type = tf.float32.as_datatype_enum


def expand_fused_ops(nodes: Any, in_function: bool) -> set[str]:
    """Returns the names of the nodes that have become an Identity."""
    fused = [node for node in nodes if node.op == "Prelu" or node.op in PLAIN_OPS]
    for node in fused:
        Expansion(node, nodes, in_function).replace_node()
    return {node.name for node in fused}
