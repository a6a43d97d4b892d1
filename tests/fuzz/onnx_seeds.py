"""The small node tests of the onnx package, as they are and with their arguments as weights."""

from pathlib import Path

import onnx
from fuzz.seeding import write_seeds
from harness.node_tests import by_name, node_tests
from harness.onnx_networks import encoder
from onnx import helper, numpy_helper

LARGEST = 3000


def with_weights(model, arrays):
    if all(value.type.HasField("tensor_type") for value in model.graph.input):
        for name, array in list(by_name(model.graph.input, arrays).items())[1:]:
            model.graph.initializer.append(numpy_helper.from_array(array, name))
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
    for number, test in enumerate(node_tests()):
        model = onnx.load_from_string(test.model.SerializeToString())
        model = with_weights(model, test.data_sets[0][0]) if number % 3 else model
        content = (model if number % 20 else as_function(model)).SerializeToString()
        if len(content) <= LARGEST:
            yield content


write_seeds(seeds())
