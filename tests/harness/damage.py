import json
from pathlib import Path

import onnx
from onnx import numpy_helper


def damage_weight(path, node_name, amount=0.5, operand=1):
    """Adds to one element of an input of the node, and returns the damaged model's path."""
    model = onnx.load(path)
    [node] = [node for node in model.graph.node if node.name in (node_name, f"{node_name}/MatMul")]
    [weight] = [each for each in model.graph.initializer if each.name == node.input[operand]]
    values = numpy_helper.to_array(weight).copy()
    values.flat[values.size // 2 + 4] += amount
    weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    onnx.save(model, "damaged.onnx")
    return "damaged.onnx"


def patch_file(*patches, path="patch.json"):
    Path(path).write_text(json.dumps({"format_version": 1, "patches": patches}, indent=2))
    return path
