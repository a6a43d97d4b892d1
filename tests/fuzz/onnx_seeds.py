"""The small node tests of the onnx package, as they are and with their arguments as weights."""

from pathlib import Path

import onnx
from fuzz.seeding import write_seeds
from harness.node_tests import FOLDERS
from harness.onnx_networks import encoder
from onnx import helper

LARGEST = 3000


def with_weights(model, folder):
    for index, value in list(enumerate(model.graph.input))[1:]:
        if value.type.HasField("tensor_type"):
            model.graph.initializer.append(
                onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb")
            )
    return model


def as_function(model):
    graph = model.graph
    inputs, outputs = ([value.name for value in side] for side in (graph.input, graph.output))
    model.functions.append(
        helper.make_function("local", "f", inputs, outputs, graph.node, model.opset_import)
    )
    del graph.node[:]
    graph.node.append(helper.make_node("f", inputs, outputs, domain="local"))
    return model


def seeds():
    yield Path(encoder(width=2).save("hidden")).read_bytes()
    for number, folder in enumerate(FOLDERS):
        model = onnx.load(folder / "model.onnx")
        model = with_weights(model, folder) if number % 3 else model
        content = (model if number % 20 else as_function(model)).SerializeToString()
        if len(content) <= LARGEST:
            yield content


write_seeds(seeds())
