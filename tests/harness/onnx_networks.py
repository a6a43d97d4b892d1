"""Small ONNX networks, spelled as PyTorch exports them."""

import numpy as np

from harness.exports import OnnxGraph
from harness.graphs import floats


def ints(*numbers):
    return np.array(numbers, np.int64)


def resnet18(width=8):
    """Its input is "image", with a free batch, and its output "logits"."""
    graph = OnnxGraph()

    def conv(x, name, inputs, outputs, size=3, stride=1):
        seed = len(graph.graph.node)
        kernel = floats(outputs, inputs, size, size, seed=seed) / np.float32(size * inputs**0.5)
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4}
        x = graph.add("Conv", x, kernel, name=f"/{name}/Conv", **window)
        moments = (c + floats(outputs, seed=seed + i) / 10 for i, c in enumerate([1, 0, 0, 1]))
        return graph.add("BatchNormalization", x, *moments, name=f"/{name}/Norm")

    x = graph.input(floats(2, 3, 64, 64), ["batch", 3, 64, 64], "image")
    x = graph.add("Relu", conv(x, "stem", 3, width, 7, 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = width
    for block in range(8):
        inputs, channels = channels, width << block // 2
        stride = channels // inputs
        y = graph.add("Relu", conv(x, f"block{block}/a", inputs, channels, stride=stride))
        y = conv(y, f"block{block}/b", channels, channels)
        skip = conv(x, f"block{block}/skip", inputs, channels, 1, 2) if stride > 1 else x
        x = graph.add("Relu", graph.add("Add", y, skip), outputs=[f"block{block}"])
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    graph.add("Gemm", x, floats(10, channels) / 8, floats(10), transB=1, outputs=["logits"])
    return graph


def encoder(width=16, heads=2):
    """One transformer layer with a free batch and length; its output is "hidden"."""
    graph = OnnxGraph(opset=14)
    add, one = graph.add, np.float32(1)
    ids = graph.input(np.arange(10).reshape(2, 5), ["batch", "length"], "ids")
    mask = graph.input(np.tri(2, 5, 3, np.int64), ["batch", "length"], "mask")

    def dense(x):
        seed = len(graph.graph.node)
        return add(
            "Add", floats(width, seed=seed), add("MatMul", x, floats(width, width, seed=seed) / 4)
        )

    def size(x, axis):
        return add("Unsqueeze", add("Gather", add("Shape", x), np.int64(axis)), ints(0))

    def reshaped(x, *last):
        return add("Reshape", x, add("Concat", size(x, 0), size(x, 1), ints(*last), axis=0))

    def split(x, order):
        return add("Transpose", reshaped(dense(x), heads, width // heads), perm=order)

    places = add("Slice", np.arange(64)[None], ints(0), size(ids, 1), ints(1))
    x = add("Add", add("Gather", floats(50, width), ids), add("Gather", floats(64, width), places))
    hidden = add("Sub", one, add("Cast", add("Unsqueeze", mask, ints(1, 2)), to=1))
    scores = add("MatMul", split(x, [0, 2, 1, 3]), split(x, [0, 2, 3, 1]))
    scores = add("Add", add("Div", scores, 3 * one), add("Mul", hidden, np.finfo("f").min))
    y = add("MatMul", add("Softmax", scores), split(x, [0, 2, 1, 3]))
    x = add("Add", x, dense(reshaped(add("Transpose", y, perm=[0, 2, 1, 3]), width)))
    x = add("Sub", x, add("ReduceMean", x, axes=[-1]))
    variance = add("ReduceMean", add("Pow", x, 2 * one), axes=[-1])
    x = dense(add("Div", x, add("Sqrt", add("Add", variance, 1e-5 * one))))
    curve = add("Add", add("Erf", add("Div", x, np.sqrt(2 * one))), one)
    add("Mul", add("Mul", x, curve), one / 2, outputs=["hidden"])
    return graph
