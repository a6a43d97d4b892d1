"""TensorFlow has no channels-first kernels of these ops for the CPU, so they get transposes."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from .tf_graph import Graph

CHANNELS_LAST = {b"NCHW": b"NHWC", b"NCDHW": b"NDHWC"}
# The input that is an image, and those that have an entry for each axis.
OPS = {
    "AvgPool": (0, ()),
    "AvgPool3D": (0, ()),
    "Conv2D": (0, ()),
    "Conv2DBackpropInput": (2, (0,)),
    "Conv3D": (0, ()),
    "Conv3DBackpropInputV2": (2, (0,)),
    "DepthToSpace": (0, ()),
    "DepthwiseConv2dNative": (0, ()),
    "DepthwiseConv2dNativeBackpropInput": (2, (0,)),
    "MaxPool": (0, ()),
    "MaxPool3D": (0, ()),
    "MaxPoolV2": (0, (1, 2)),
    "SpaceToDepth": (0, ()),
}


def lacks_kernel(node: Any) -> bool:
    has_format = node.op in OPS and "data_format" in node.attr
    return has_format and node.attr["data_format"].s in CHANNELS_LAST


def run_channels_last(graph: Graph, node: Any) -> None:
    data_format = node.attr["data_format"]
    data_format.s = CHANNELS_LAST[data_format.s]
    order = [0, *range(2, len(data_format.s)), 1]
    for name in ("ksize", "strides", "dilations", "explicit_paddings"):
        if name in node.attr and node.attr[name].list.i:
            entries = node.attr[name].list.i
            entries[:] = np.reshape(entries, (len(order), -1))[order].ravel().tolist()
    image, vectors = OPS[node.op]
    dtype = tf.as_dtype(node.attr["T"].type) if "T" in node.attr else tf.float32
    # A control edge from this node puts each constant into the same loop as its reader. An edge
    # straight from a Switch would not tell which of its two branches is meant.
    anchor = graph.add("Identity", f"{node.name}/image", [node.input[image]], T=dtype)

    def constant(values: Any) -> str:
        array = np.array(values, np.int32)
        return graph.add(
            "Const", f"{node.name}/order", [f"^{anchor[:-2]}"], dtype=tf.int32, value=array
        )

    def transposed(tensor: str, permutation: Any) -> str:
        return graph.add(
            "Transpose", f"{node.name}/moved", [tensor, constant(permutation)], T=dtype
        )

    node.input[image] = transposed(anchor, order)
    for index in vectors:
        inputs = [node.input[index], constant(order)]
        node.input[index] = graph.add(
            "Gather", f"{node.name}/sizes", inputs, Tparams=tf.int32, Tindices=tf.int32
        )
    inner = graph.add(node.op, f"{node.name}/channels_last", node.input)
    graph.nodes[inner[:-2]].attr.MergeFrom(node.attr)
    graph.stand_ins.setdefault(f"{node.name}:0", transposed(inner, np.argsort(order)))


def avoid_channels_first(graph: Graph, roots: list[str]) -> None:
    while calls := [
        node
        for node in graph.upstream(roots).values()
        if graph.callee(node) and any(map(lacks_kernel, graph.with_bodies([node])))
    ]:
        for call in calls:
            graph.inline(call)
    for node in filter(lacks_kernel, graph.upstream(roots).values()):
        run_channels_last(graph, node)
