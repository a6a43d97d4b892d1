"""What onnx's node tests leave out: constant arguments, free sizes, odd windows, integer edges."""

import random

import numpy as np
import pytest
from harness.exports import OnnxGraph, assert_like_onnx_runtime, each_target, try_export
from harness.graphs import floats
from harness.onnx_networks import ints
from onnx import TensorProto

IMAGE = floats(2, 4, 9, 10)
INTEGERS = np.array([[-(2**62) - 3, -7, 0], [7, 2**40 + 1, 2**62 + 5]])
MAPPING = "coordinate_transformation_mode"


def case(op, x, *arguments, opset=18, outputs=1, **attributes):
    return pytest.param(op, x, arguments, opset, outputs, attributes, id=op)


def scales(*numbers):
    return np.array(numbers, "f")


CASES = [
    case("Conv", IMAGE, floats(8, 1, 3, 3), group=4, dilations=[2, 1], pads=[1, 2, 0, 1]),
    case("Conv", IMAGE[0], floats(6, 3, 2), group=3, strides=[2], auto_pad="SAME_LOWER"),
    case("Conv", IMAGE[None], floats(4, 1, 2, 3, 2), floats(4), group=2, dilations=[2, 1, 1]),
    case("ConvTranspose", IMAGE, floats(4, 3, 3, 4), floats(3), strides=[2, 3], pads=[1, 0, 1, 2]),
    case(
        "ConvTranspose", IMAGE, floats(4, 3, 3, 3), group=2, strides=[2, 2], output_padding=[1, 1]
    ),
    case("ConvTranspose", IMAGE[0], floats(9, 2, 4), strides=[2], auto_pad="SAME_UPPER"),
    case("MaxPool", IMAGE - 9, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1),
    case("AveragePool", IMAGE, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1]),
    case("AveragePool", IMAGE[0], kernel_shape=[3], pads=[1, 1], count_include_pad=1),
    case(
        "Resize", IMAGE, None, scales(1, 1, 2, 3), nearest_mode="floor", **{MAPPING: "asymmetric"}
    ),
    case("Resize", IMAGE, None, scales(1, 1, 2, 2), mode="linear"),
    case("Resize", IMAGE, None, scales(1, 1, 0.6, 1.7), mode="cubic"),
    case(
        "Resize", IMAGE, None, None, ints(2, 4, 5, 13), mode="linear", **{MAPPING: "align_corners"}
    ),
    case("Upsample", IMAGE, opset=7, scales=[1.0, 1.0, 2.0, 2.0], mode="linear"),
    case("Resize", IMAGE, scales(1, 1, 1.5, 0.5), opset=10),
    case("Pad", IMAGE, ints(0, 0, 2, -1, 0, 0, 1, 3), mode="reflect"),
    case("Pad", IMAGE, ints(0, 0, 2, 1, 0, 0, 1, 3), mode="edge"),
    case("Pad", IMAGE, opset=7, pads=[0, 1, 0, 2, 0, 0, 3, 0], value=1.5),
    case("Slice", IMAGE, ints(-2, 7), ints(-(2**63), 2**63 - 1), ints(3, 2), ints(-3, 2)),
    case("Slice", IMAGE, ints(0), ints(0), ints(2)),
    case("Slice", IMAGE, ints(5), ints(3), ints(2)),
    case("Slice", IMAGE, ints(-2), ints(3), ints(3)),
    case("Slice", IMAGE, ints(-99), ints(-98), ints(3)),
    case("Slice", IMAGE, ints(-99), ints(-2), ints(3)),
    case("Slice", IMAGE, ints(3), ints(-8), ints(3)),
    case("Slice", IMAGE, ints(50), ints(99), ints(3)),
    case("Slice", IMAGE, opset=9, starts=[1], ends=[-1], axes=[2]),
    case("Slice", IMAGE.reshape(2, 2, 2, 9, 5, 2), ints(1), ints(4), ints(4)),
    case("Split", IMAGE, axis=3, num_outputs=3, outputs=3),
    case("Softmax", IMAGE, opset=11, axis=1),
    case("Softmax", IMAGE, axis=1),
    case("Clip", IMAGE, opset=7, min=-1.0, max=1.0),
    case("Clip", IMAGE * 9, np.float32(0), np.float32(6)),
    case("PRelu", IMAGE, floats(4, 1, 1)),
    case("InstanceNormalization", IMAGE + 30, floats(4), floats(4)),
    case("LayerNormalization", IMAGE, floats(9, 10), floats(9, 10), axis=2),
    case("LpNormalization", IMAGE.round().clip(0), axis=1),
    case("DepthToSpace", IMAGE, blocksize=2, mode="CRD"),
    case("Reshape", IMAGE, ints(0, 0, -1)),
    case("Flatten", IMAGE, axis=2),
    case("Unsqueeze", IMAGE, opset=11, axes=[-1, 1]),
    case("Expand", IMAGE, ints(3, 1, 1, 1, 1)),
    case("Gather", IMAGE, ints(-1, 2), axis=2),
    case("ScatterND", IMAGE, ints(1, -1)[None], floats(1, 9, 10)),
    case("ReduceMean", IMAGE, opset=11, axes=[-1, 2], keepdims=0),
    case("ArgMax", IMAGE.round(), axis=1, select_last_index=1),
    case("TopK", IMAGE.round(), ints(3), axis=2, largest=0, outputs=2),
    case("MatMul", IMAGE, floats(10)),
    case("MatMul", IMAGE, floats(4, 10, 3)),
    case("Einsum", IMAGE, floats(10, 4, 5), equation="bchw,wcd->bdh"),
    case("Div", INTEGERS, ints(3, -2, 2**35)),
    case("Mod", INTEGERS, ints(3, -2, 2**35)),
    case("Abs", INTEGERS),
    case("Max", INTEGERS, ints(2**33, -1, 0)),
    case("ArgMin", INTEGERS, axis=1),
    case("Cast", INTEGERS, to=TensorProto.BOOL),
    case("Cast", IMAGE * 9, to=TensorProto.INT64),
    case("Equal", INTEGERS, INTEGERS[0] + ints(1, 0, 2**32)),
    case("Round", np.arange(-3, 3, 0.5, "f")),
    *(case(op, IMAGE * 20) for op in ["Erf", "Softplus", "Sinh", "Asinh", "HardSigmoid", "Mish"]),
]


@each_target
@pytest.mark.parametrize(("op", "x", "arguments", "opset", "outputs", "attributes"), CASES)
def test_with_fixed_and_free_sizes(target, op, x, arguments, opset, outputs, attributes):
    for shape in (x.shape, [f"size{axis}" for axis in range(x.ndim)]):
        graph = OnnxGraph(opset)
        results = graph.add(op, graph.input(x, shape), *arguments, outputs=outputs, **attributes)
        graph.check(results, target)


@each_target
@pytest.mark.parametrize(("group", "dilation"), [(2, 1), (4, 1), (4, 2)])
def test_groups_with_a_bias_and_an_activation(target, group, dilation):
    graph = OnnxGraph()
    weights = floats(8, 4 // group, 3, 3), floats(8)
    x = graph.add("Conv", graph.input(IMAGE), *weights, group=group, dilations=[dilation] * 2)
    graph.check(graph.add("Relu", x), target)


@each_target
@pytest.mark.parametrize("bounds", [(-(2**63), -1, 1), (-1, -(2**63), -1), (3, 1, 1), (0, 99, 2)])
def test_a_slice_of_a_computed_shape(target, bounds):
    graph = OnnxGraph()
    x = graph.input(IMAGE[0], ["n", 9, "w"])
    begin, end, step = map(ints, bounds)
    shape = graph.add("Concat", graph.add("Shape", x), ints(1), axis=0)
    shape = graph.add(
        "Concat", graph.add("Slice", shape, begin, end, ints(0), step), ints(1, -1), axis=0
    )
    y = graph.add("Reshape", x, shape)
    graph.check(graph.add("ReduceSum", y, ints(-2)), target)


@each_target
@pytest.mark.parametrize("x", [np.arange(5), IMAGE.reshape(2, 2, 2, 9, 2, 5)], ids=np.ndim)
def test_a_slice_with_bounds_that_are_inputs(target, x):
    graph = OnnxGraph()
    inputs = map(graph.input, [x, ints(1), ints(-1)])
    graph.check(graph.add("Slice", *inputs, ints(-1)), target)


@each_target
def test_a_large_multiple_of_a_size_is_divided_in_int64(target):
    graph = OnnxGraph()
    sizes = graph.add("Shape", graph.input(floats(5), ["n"]))
    graph.check(graph.add("Div", graph.add("Mul", sizes, ints(2**31)), ints(3)), target)


@each_target
def test_casts_of_one_value_stay_apart(target):
    graph = OnnxGraph()
    x = graph.input(IMAGE)
    graph.check(
        [graph.add("Cast", x, to=to) for to in (TensorProto.INT32, TensorProto.BOOL)], target
    )


def random_layer(graph, x, choose):
    """It keeps 4 channels."""
    add, seed = graph.add, len(graph.graph.node)
    size = choose([1, 2, 3])
    window = {"strides": [choose([1, 1, 2]), 1], "pads": [size - 1, size // 2, size // 2, size - 1]}
    group = choose([1, 2, 4])
    kernel = floats(4, 4 // group, size, size, seed=seed) / 3
    layers = [
        lambda: add("Conv", x, kernel, group=group, **window),
        lambda: add("Conv", x, floats(4, 4, 1, 1, seed=seed), floats(4, seed=seed)),
        lambda: add(choose(["MaxPool", "AveragePool"]), x, kernel_shape=[size] * 2, **window),
        lambda: add(choose(["Add", "Mul", "Sub", "PRelu"]), x, floats(4, 1, 1, seed=seed)),
        lambda: add(choose(["Relu", "HardSwish", "LeakyRelu", "Elu"]), x),
        lambda: add("Softmax", x, axis=choose([1, 2, 3])),
        lambda: add("Mul", x, add("Sigmoid", add("GlobalAveragePool", x))),
        lambda: add("Concat", *add("Split", x, ints(1, 3), axis=1, outputs=2)[::-1], axis=1),
        lambda: add("Transpose", x, perm=[0, 1, 3, 2]),
        lambda: add("Pad", x, ints(0, 0, 1, 0, 0, 0, 0, 2), mode=choose(["constant", "edge"])),
        lambda: add("Slice", x, ints(-1), ints(-99), ints(choose([1, 2, 3])), ints(-1)),
        lambda: add("Sub", x, add("ReduceMax", x, ints(choose([1, 2])))),
        lambda: add("Resize", x, None, scales(1, 1, 2, 1), mode=choose(["nearest", "linear"])),
    ]
    return choose(layers)()


@each_target
@pytest.mark.parametrize("seed", range(30))
def test_a_random_chain_of_layers(target, seed):
    graph, choose = OnnxGraph(), random.Random(seed).choice
    x = graph.input(IMAGE, ["n", 4, "h", "w"] if seed % 2 else None)
    for _ in range(8):
        x = random_layer(graph, x, choose)
    model = graph.check(x, target, *(["--no-optimize"] if seed % 5 == 0 else []))
    if seed % 2:
        assert_like_onnx_runtime(model, "model.onnx", {"x0": floats(1, 4, 12, 7)})


@each_target
@pytest.mark.parametrize("dtype", ["int32", "int64", "bool", "uint8", "float16", "float64"])
def test_each_type_is_moved_or_refused(target, dtype):
    graph = OnnxGraph()
    x = graph.input((np.arange(24).reshape(2, 3, 4) % 5).astype(dtype), ["n", 3, 4])
    x = graph.add("Concat", *graph.add("Split", x, ints(1, 2), axis=1, outputs=2)[::-1], axis=1)
    x = graph.add("Gather", graph.add("Transpose", x, perm=[0, 2, 1]), ints(3, 0), axis=1)
    x = graph.add("Expand", graph.add("Slice", x, ints(1), ints(3), ints(2)), ints(2, 1, 1, 1))
    path = graph.save(graph.add("Pad", x, ints(0, 0, 1, 0, 0, 0, 0, 1)))
    result, _, model = try_export(path, target)
    is_refused = (target, dtype) == ("tflite", "float64")
    assert result.returncode == (4 if is_refused else 0), result.stderr
    if not is_refused:
        assert_like_onnx_runtime(model, path, graph.feeds)
