"""Freezing leaves a batch norm's updates writing to constants, which TensorFlow won't import."""

from __future__ import annotations

from typing import Any

from .tf_graph import Graph, node_of

# What gives the same result from a plain tensor.
PLAIN_OPS = {
    "Assign": "Identity",
    "AssignAdd": "Add",
    "AssignSub": "Sub",
    "RefEnter": "Enter",
    "RefIdentity": "Identity",
    "RefSwitch": "Switch",
}


def refers_to_constant(graph: Graph, node: Any) -> bool:
    for _ in graph.nodes:
        node = graph.nodes.get(node_of(node.input[0])) if node.input else None
        if node is None or node.op not in PLAIN_OPS:
            break
    return node is not None and node.op == "Const"


def drop_writes_to_constants(graph: Graph) -> None:
    writes = [node for node in graph.nodes.values() if node.op in PLAIN_OPS]
    for node in [node for node in writes if refers_to_constant(graph, node)]:
        if node.op == "Assign":
            del node.input[0]
        node.op = PLAIN_OPS[node.op]
        for name in ("use_locking", "validate_shape"):
            node.attr.pop(name, None)
