"""Shuffles, packed attention and ops on many axes, against ONNX Runtime."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, assert_like_onnx_runtime, each_target, export, read_report
from harness.graphs import floats
from harness.onnx_networks import ints

each_batch = pytest.mark.parametrize("batch", [2, "batch"])


def check_on_gpu(graph, outputs, *flags):
    model = graph.check(outputs, "tflite", *flags)
    assert read_report()["gpu"]["cpu_ops"] == []
    assert max(len(each["shape"]) for each in model.interpreter.get_tensor_details()) <= 4
    return model


def conv(graph, x, inputs, outputs):
    seed = len(graph.graph.node)
    return graph.add(
        "Conv", x, floats(outputs, inputs, 1, 1, seed=seed), floats(outputs, seed=seed)
    )


def rearranged(graph, x, cut, perm, result):
    x = graph.add("Transpose", graph.add("Reshape", x, ints(-1, *cut)), perm=perm)
    return graph.add("Reshape", x, ints(-1, *result))


# The graphs keep ONNX's layout at their ports, which costs two Transposes.
@each_batch
@pytest.mark.parametrize("groups", [2, 3])
def test_a_channel_shuffle_is_one_transpose(batch, groups):
    graph = OnnxGraph()
    x = conv(graph, graph.input(floats(2, 3, 4, 5), [batch, 3, 4, 5]), 3, 6)
    x = graph.add("Concat", x, graph.add("Relu", x), axis=1)
    x = rearranged(graph, x, [groups, 12 // groups, 4, 5], [0, 2, 1, 3, 4], [12, 4, 5])
    left, right = graph.add("Split", x, ints(6, 6), axis=1, outputs=2)
    model = check_on_gpu(graph, graph.add("Add", left, conv(graph, right, 6, 6)))
    assert (model.ops["TRANSPOSE"], model.ops["GATHER"]) == (3, 0)


@each_batch
@pytest.mark.parametrize(
    ("cut", "perm", "result", "op"),
    [
        ([2, 2, 2, 4, 6], [0, 1, 4, 2, 5, 3], [2, 8, 12], "DEPTH_TO_SPACE"),
        ([2, 2, 2, 4, 6], [0, 3, 4, 1, 5, 2], [2, 8, 12], "DEPTH_TO_SPACE"),
        ([8, 2, 2, 3, 2], [0, 1, 3, 5, 2, 4], [32, 2, 3], "SPACE_TO_DEPTH"),
        ([8, 2, 2, 3, 2], [0, 3, 5, 1, 2, 4], [32, 2, 3], "SPACE_TO_DEPTH"),
        ([2, 4, 4, 6, 1], [0, 2, 1, 3, 4, 5], [8, 4, 6], None),
    ],
)
def test_a_shuffle_between_convolutions_goes_into_their_filters(batch, cut, perm, result, op):
    graph = OnnxGraph()
    x = conv(graph, graph.input(floats(2, 3, 4, 6), [batch, 3, 4, 6]), 3, 8)
    x = rearranged(graph, graph.add("PRelu", x, floats(8, 1, 1)), cut, perm, result)
    model = check_on_gpu(graph, conv(graph, x, result[0], 3))
    assert (model.ops["TRANSPOSE"], model.ops["GATHER"], model.ops["RESHAPE"]) == (2, 0, 0)
    assert op is None or model.ops[op] == 1


@each_target
def test_what_only_resembles_a_pixel_shuffle(target):
    graph = OnnxGraph()
    x = conv(graph, graph.input(floats(1, 3, 4, 4)), 3, 8)
    near = [rearranged(graph, x, [2, 2, 2, 4, 4], [0, 1, 4, 3, 5, 2], [2, 8, 8])]
    near.append(rearranged(graph, x, [2, 2, 2, 4, 4], [0, 1, 4, 2, 5, 3], [2, 4, 16]))
    model = graph.check(near, target)
    assert model.ops["DEPTH_TO_SPACE"] + model.ops["DepthToSpace"] == 0


@each_target
@pytest.mark.parametrize("unpacking", ["Gather", "Split"])
@pytest.mark.parametrize("shape", [[2, 5, 24], ["batch", 5, 24], ["batch", "length", 24]])
def test_packed_attention(target, unpacking, shape):
    graph = OnnxGraph()
    add = graph.add
    x = graph.input(floats(2, 5, 24), shape)
    packed = add("Transpose", add("Reshape", x, ints(0, 0, 3, 2, 4)), perm=[2, 0, 3, 1, 4])
    if unpacking == "Gather":
        q, k, v = (add("Gather", packed, np.int64(i)) for i in (0, 1, -1))
    else:
        parts = add("Split", packed, ints(1, 1, 1), outputs=3)
        q, k, v = (add("Squeeze", part, ints(0)) for part in parts)
    y = add("MatMul", add("Softmax", add("MatMul", q, add("Transpose", k, perm=[0, 1, 3, 2]))), v)
    model = graph.check(y, target)
    if target == "tflite":
        assert model.ops["TRANSPOSE"] == 3
        assert max(len(each["shape"]) for each in model.interpreter.get_tensor_details()) == 4
    if target == "tflite" and "length" not in shape:
        assert read_report()["gpu"]["cpu_ops"] == []
    if "batch" in shape:
        assert_like_onnx_runtime(model, "model.onnx", {x: floats(3, 5, 24, seed=1)})


@each_batch
def test_transposes_of_six_axes(batch):
    graph = OnnxGraph()
    x = graph.input(floats(2, 12, 20), [batch, 12, 20])
    orders = [[0, 1, 3, 2, 4, 5], [0, 5, 4, 3, 2, 1], [0, 2, 4, 1, 5, 3], [0, 3, 1, 5, 2, 4]]
    check_on_gpu(graph, [rearranged(graph, x, [2, 3, 2, 5, 4], perm, [240]) for perm in orders])


@each_batch
def test_the_head_of_a_detector(batch):
    graph = OnnxGraph()
    add = graph.add
    x = conv(graph, graph.input(floats(2, 3, 4, 5), [batch, 3, 4, 5]), 3, 21)
    x = add("Transpose", add("Reshape", x, ints(-1, 3, 7, 4, 5)), perm=[0, 1, 3, 4, 2])
    xy, wh, rest = add("Split", add("Sigmoid", x), ints(2, 2, 3), axis=4, outputs=3)
    xy = add("Add", xy, floats(1, 1, 4, 5, 2))
    wh = add("Mul", add("Mul", wh, wh), floats(1, 3, 1, 1, 2))
    check_on_gpu(graph, add("Reshape", add("Concat", xy, wh, rest, axis=4), ints(-1, 60, 7)))


@each_batch
def test_ops_on_five_axes(batch):
    graph = OnnxGraph()
    add = graph.add
    x = add("Reshape", graph.input(floats(2, 6, 20), [batch, 6, 20]), ints(-1, 2, 3, 4, 5))
    results = [
        (add("Sub", x, add("ReduceMean", x, ints(2, 3, 4))), 120),
        (add("ReduceMax", x, ints(1, 4), keepdims=0), 12),
        (add("Softmax", x, axis=2), 120),
        (add("MatMul", x, add("Transpose", x, perm=[0, 1, 2, 4, 3])), 96),
        (add("MatMul", x, floats(5, 2)), 48),
        (add("Pad", x, ints(0, 0, 1, 0, 0, 0, 0, 2, 0, 0)), 240),
        (add("Tile", x, ints(1, 1, 1, 2, 1)), 240),
        (add("Expand", add("Unsqueeze", x, ints(2)), ints(1, 1, 2, 1, 1, 1)), 240),
        (add("Gather", x, ints(2, 0, 0), axis=2), 120),
        (add("Slice", x, ints(1, 1), ints(2, 4), ints(1, 3), ints(1, 2)), 30),
        (add("CumSum", x, np.int64(2)), 120),
    ]
    check_on_gpu(graph, [add("Reshape", y, ints(-1, size)) for y, size in results])


@each_target
def test_gathers_that_are_slices_and_some_that_are_not(target):
    graph = OnnxGraph()
    x = graph.input(floats(3, 7, 2), ["rows", 7, 2])
    slices = [
        np.int64(2),
        np.int64(-1),
        ints(1, 2, 3),
        ints(0, 3, 6),
        ints(0, 1, 2, 3).reshape(2, 2),
    ]
    others = [ints(3, 2, 1), ints(1, 1), ints(0, 1, 3), ints(-1, 0)]
    outputs = [graph.add("Gather", x, each, axis=1) for each in slices + others]
    outputs += [graph.add("Gather", x, np.int64(row)) for row in (1, -1, -2)]
    model = graph.check(outputs, target)
    assert model.ops["GATHER"] + model.ops["GatherV2"] == len(others)
    assert_like_onnx_runtime(model, "model.onnx", {x: floats(5, 7, 2)})


def test_large_interleaved_slices_share_a_transpose():
    graph = OnnxGraph()
    x = graph.input(floats(2, 128, 96), ["batch", 128, 96])
    parts = [graph.add("Slice", x, ints(i), ints(96), ints(2), ints(3)) for i in range(3)]
    assert check_on_gpu(graph, parts).ops["TRANSPOSE"] == 1


def test_a_large_mask_of_constants_is_folded():
    graph = OnnxGraph()
    windows = (np.arange(16 * 49) // 20).astype(np.float32).reshape(16, 49)
    apart = graph.add("Sub", windows[:, None], windows[..., None])
    mask = graph.add("Where", graph.add("Equal", apart, np.float32(0)), apart, np.float32(-100))
    model = check_on_gpu(graph, graph.add("Add", graph.input(floats(16, 49, 49)), mask))
    assert model.ops == {"ADD": 1}


def test_a_quantized_shuffle_stays_in_integers():
    graph = OnnxGraph()
    add = graph.add

    def rounded(x):
        grid = np.float32(1 / 32), np.int8(3)
        return add("DequantizeLinear", add("QuantizeLinear", x, *grid), *grid)

    x = rounded(add("Reshape", rounded(graph.input(floats(1, 6, 4, 5))), ints(1, 2, 3, 4, 5)))
    x = rounded(add("Transpose", x, perm=[0, 2, 1, 3, 4]))
    model = check_on_gpu(graph, rounded(add("Reshape", x, ints(1, 6, 4, 5))))
    assert (model.ops["QUANTIZE"], model.ops["DEQUANTIZE"], model.ops["TRANSPOSE"]) == (1, 1, 1)


def test_without_the_optimizer_the_axes_stay():
    graph = OnnxGraph()
    y = rearranged(graph, graph.input(floats(1, 24)), [2, 3, 2, 2], [0, 2, 1, 4, 3], [24])
    export(graph.save(y), "tflite", "--no-optimize")
    reasons = {each["reason"] for each in read_report()["gpu"]["cpu_ops"]}
    assert reasons == {"a tensor has more than 4 axes"}
