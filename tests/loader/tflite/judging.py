"""What LiteRT makes of a file, beside what we make of it."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from harness.converter import assert_same, convert


def litert(path):
    """A function that runs the first subgraph, and keeps its state from call to call."""
    interpreter = Interpreter(
        str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )

    def run(*arrays):
        inputs = [port["index"] for port in interpreter.get_input_details()]
        for index, array in zip(inputs, arrays, strict=True):
            interpreter.resize_tensor_input(index, np.shape(array))
        interpreter.allocate_tensors()
        for index, array in zip(inputs, arrays):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]

    return run


def assert_like_litert(path, *arrays, flags=()):
    model = convert("--tflite", path, *flags)
    assert_same(model(*arrays), litert(path)(*arrays))
    return model
