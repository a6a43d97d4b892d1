"""NonMaxSuppression, the pools of boxes, and the empty tensors after them."""

import itertools

import numpy as np
import pytest
from harness.export_runs import check_runs, fixed_and_free
from harness.exports import OnnxGraph, each_target
from harness.graphs import floats
from harness.onnx_networks import ints

ALL = ints(2**63 - 1)


def number(x):
    return np.array([x], "f")


def candidates(images, classes, count):
    """Small whole corners in any order: many boxes have no area, and many overlaps are equal."""
    generator = np.random.default_rng(count)
    scores = generator.integers(-2, 5, [images, classes, count]) / 4
    scores[:, 1:2] = -1
    scores[..., :1] = -np.inf
    return [generator.integers(-1, 4, [images, count, 4]).astype("f"), scores.astype("f")]


@each_target
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), ("images", "classes")], ids=str)
def test_suppression(target, shape):
    graph = OnnxGraph()
    images, classes = (2, 3) if "images" in shape else shape
    boxes, scores = candidates(images, classes, 60)
    inputs = graph.input(boxes, [shape[0], "n", 4]), graph.input(scores, [*shape, "n"])
    settings = [
        [],
        [ALL],
        [ALL, number(0.5)],
        [ints(-1), number(0.5)],
        [ints(7), number(0.25), number(0.5)],
        [ALL, number(1), number(0)],
        [ALL, number(0.5), number(9)],
        list(map(graph.input, given := [ints(20), number(1 / 3), number(0.25)])),
    ]
    outputs = [graph.add("NonMaxSuppression", *inputs, *each) for each in settings]
    outputs.append(graph.add("NonMaxSuppression", *inputs, ALL, number(0.2), center_point_box=1))
    others = [[*candidates(images, classes, count), *given] for count in (0, 1, 200)]
    check_runs(graph, outputs, target, *others)


def regions(count, images=2):
    """Some are flipped, some stick out, and the first has no area."""
    generator = np.random.default_rng(count)
    corners = generator.uniform(-6, 20, [count, 2])
    boxes = np.concatenate([corners, corners + generator.uniform(-1, 24, [count, 2])], 1)
    boxes[:1] = 4
    return [boxes.astype("f"), generator.integers(0, images, count)]


@fixed_and_free
def test_aligned_regions(target, is_free):
    graph = OnnxGraph(16)
    boxes, owners = regions(12)
    inputs = [
        graph.input(floats(2, 3, 9, 11), is_free and list("nchw")),
        graph.input(boxes, is_free and ["boxes", 4]),
        graph.input(owners, is_free and ["boxes"]),
    ]
    sizes = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
    outputs = [
        graph.add(
            "RoiAlign",
            *inputs,
            mode=mode,
            sampling_ratio=ratio,
            coordinate_transformation_mode=mapping,
            **sizes,
        )
        for mode, ratio, mapping in itertools.product(
            ["avg", "max"], [0, 2], ["half_pixel", "output_half_pixel"]
        )
    ]
    others = [[floats(1, 2, 1, 6), *regions(count, 1)] for count in (0, 5) if is_free]
    check_runs(graph, outputs, target, *others)


@each_target
def test_regions_of_opset_10(target):
    def arrays(count):
        boxes, owners = regions(count)
        rows = np.concatenate([owners[:, None].astype("f"), boxes.round()], 1)
        return [floats(2, 3, 9, 11), boxes, owners, rows]

    graph = OnnxGraph(10)
    image, boxes, owners, rows = map(graph.input, arrays(12), [None, ["n", 4], ["n"], ["n", 5]])
    outputs = [
        graph.add("RoiAlign", image, boxes, owners, output_height=2),
        graph.add("MaxRoiPool", image, rows, pooled_shape=[3, 2], spatial_scale=0.5),
    ]
    check_runs(graph, outputs, target, arrays(0))


@each_target
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]], ids=str)
def test_the_heads_of_a_detector_that_finds_nothing(target, flags):
    graph = OnnxGraph()
    add = graph.add
    arrays = [floats(1, 4, 9, 11), regions(8)[0][None], np.abs(floats(1, 1, 8))]
    image, boxes, scores = map(graph.input, arrays)
    found = add("NonMaxSuppression", boxes, scores, ALL, number(0.5), number(0))
    kept = add("Gather", found, np.int64(2), axis=1)
    kept_boxes = add("Gather", add("Squeeze", boxes, ints(0)), kept)
    owners = add("Gather", found, np.int64(0), axis=1)
    crops = add("RoiAlign", image, kept_boxes, owners, output_height=4, output_width=4)
    masks = add("Relu", add("Conv", crops, floats(6, 4, 3, 3), floats(6), pads=[1] * 4))
    masks = add("Conv", masks, floats(6, 1, 3, 3), group=6, pads=[1] * 4)
    masks = add("Sigmoid", add("ConvTranspose", masks, floats(6, 2, 2, 2), strides=[2, 2]))
    logits = add("Gemm", add("Flatten", crops), floats(5, 64), floats(5), transB=1)
    outputs = [
        masks,
        add("Resize", masks, None, np.array([1, 1, 2, 2], "f"), mode="linear"),
        add("MaxPool", crops, kernel_shape=[2, 2]),
        add("AveragePool", crops, kernel_shape=[2, 2]),
        add("GlobalAveragePool", crops),
        add("Softmax", logits),
        add("ArgMax", logits, axis=1),
        add("ReduceMax", logits, ints(1)),
        add("TopK", logits, ints(2), outputs=2)[1],
        add("MatMul", crops, crops),
        add("MatMul", logits, floats(5, 3)),
        add("MatMul", logits, add("Transpose", logits)),
        add("MatMul", add("Transpose", logits), logits),
        add("Softmax", add("Transpose", logits)),
        add("Concat", kept_boxes, logits, axis=1),
        add("Pad", kept_boxes, ints(1, 0, 2, 0)),
        add("Tile", kept_boxes, ints(2, 2)),
        add("Split", kept_boxes, axis=1, num_outputs=2, outputs=2)[1],
        add("Where", add("Less", logits, number(0)), add("Exp", logits), number(1)),
        add("CumSum", logits, np.int64(0)),
        add("ReduceSum", logits, ints(0)),
        add("ScatterND", floats(8, 5), add("Unsqueeze", kept, ints(1)), logits),
        add("NonZero", kept),
    ]
    check_runs(graph, outputs, target, [*arrays[:2], -arrays[2]], flags=flags)
