"""GridSample, AffineGrid and DeformConv."""

import itertools

import numpy as np
import pytest
from harness.converter import Model, assert_same
from harness.export_runs import check_runs, fixed_and_free
from harness.exports import OnnxGraph, each_target, export, export_refusal
from harness.graphs import floats
from harness.onnx_networks import ints

PADDINGS = ["zeros", "border", "reflection"]


def sampled_in_every_way(graph, image, grid, modes):
    return [
        graph.add("GridSample", image, grid, mode=mode, padding_mode=padding, align_corners=aligns)
        for mode, padding, aligns in itertools.product(modes, PADDINGS, [0, 1])
    ]


@fixed_and_free
def test_images(target, is_free):
    graph = OnnxGraph(16)
    image = graph.input(floats(2, 3, 4, 8), is_free and list("nchw"))
    # Eighths include the ties of "nearest".
    grid = graph.input((floats(2, 5, 6, 2) * 16).round() / 8, is_free and [*"nyx", 2])
    outputs = sampled_in_every_way(graph, image, grid, ["bilinear", "nearest", "bicubic"])
    others = [[floats(1, 2, 2, 7), floats(1, 3, 2, 2)]] if is_free else []
    check_runs(graph, outputs, target, *others)


@each_target
def test_volumes(target):
    graph = OnnxGraph(20)
    volume = graph.input(floats(2, 2, 3, 4, 5), ["n", 2, 3, 4, 5])
    grid = graph.input(floats(2, 2, 3, 4, 3), ["n", 2, 3, 4, 3])
    graph.check(sampled_in_every_way(graph, volume, grid, ["linear", "nearest"]), target)


@each_target
def test_wild_places_and_an_infinite_pixel(target):
    graph = OnnxGraph(20)
    wild = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 3e38, 1e4, -1e4, 0.25], "f")
    grid = graph.input(np.stack(np.meshgrid(wild, wild), -1)[None])
    modes = ["linear", "nearest", "cubic"]
    outputs = sampled_in_every_way(graph, graph.input(floats(1, 2, 3, 4)), grid, modes)
    infinite = graph.input(np.full([1, 1, 2, 2], np.inf, "f"))
    outputs.append(graph.add("GridSample", infinite, graph.input(floats(1, 2, 2, 2) + 9)))
    graph.check(outputs, target)


@each_target
def test_points_whose_batch_has_another_name(target):
    graph = OnnxGraph(20)
    image = graph.input(floats(2, 3, 4, 5), list("nchw"))
    points = graph.input(floats(2, 6, 2), ["batch", "points", 2])
    graph.check(graph.add("GridSample", image, graph.add("Unsqueeze", points, ints(2))), target)


@each_target
def test_other_element_types(target):
    graph = OnnxGraph(20)
    image, grid = floats(1, 2, 3, 4, dtype="e"), floats(1, 3, 3, 2, dtype="e")
    labels = (image * 9).astype("i")
    grid_name = graph.input(grid)
    halves = graph.add("GridSample", graph.input(image), grid_name)
    picked = graph.add("GridSample", graph.input(labels), grid_name, mode="nearest")
    results = export(graph.save([halves, picked]), target)(graph.feeds)
    # ONNX Runtime has kernels only for wider floats.
    wide = OnnxGraph(20)
    outputs = [
        wide.add("GridSample", wide.input(x.astype("f")), grid.astype("f"), mode=mode)
        for x, mode in [(image, "linear"), (labels, "nearest")]
    ]
    want = Model(wide.save(outputs)).session.run(None, wide.feeds)
    assert_same([results[halves], results[picked]], [want[0].astype("e"), want[1].astype("i")])


@each_target
def test_affine_grids(target):
    graph = OnnxGraph(20)
    planes, spaces = graph.input(floats(2, 2, 3)), graph.input(floats(2, 3, 4))
    given = graph.input(ints(2, 1, 4, 5))
    pairs = [(planes, given), (planes, ints(2, 3, 1, 6)), (spaces, ints(2, 1, 2, 3, 4))]
    outputs = [graph.add("AffineGrid", *pair, align_corners=a) for pair in pairs for a in (0, 1)]
    check_runs(graph, outputs, target, [floats(2, 2, 3), floats(2, 3, 4), ints(2, 1, 3, 2)])


@fixed_and_free
def test_deformed_convolutions(target, is_free):
    graph = OnnxGraph(19)

    def fed(array):
        return graph.input(array, is_free and ["n", array.shape[1], None, None])

    image = fed(floats(2, 4, 7, 6))
    plain = [floats(5, 4, 3, 3), fed(floats(2, 18, 7, 6) * 3), floats(5), fed(floats(2, 9, 7, 6))]
    grouped = [floats(6, 2, 2, 3), fed(floats(2, 48, 3, 5)), None, fed(floats(2, 24, 3, 5))]
    window = {"strides": [2, 1], "dilations": [2, 1], "pads": [1, 0, 0, 1]}
    outputs = [
        graph.add("DeformConv", image, *plain, pads=[1] * 4),
        graph.add("DeformConv", image, *grouped, group=2, offset_group=4, **window),
    ]
    graph.check(outputs, target)


@pytest.mark.parametrize(
    ("grid", "attributes"),
    [([1, 2, 2, 3], {}), ([2, 2, 2, 2], {}), ([1, 2, 2], {}), ([1, 2, 2, 2], {"mode": "area"})],
)
def test_a_grid_that_does_not_fit(grid, attributes):
    graph = OnnxGraph(20)
    inputs = map(graph.input, [floats(1, 1, 3, 3), floats(*grid)])
    path = graph.save(graph.add("GridSample", *inputs, name="warp", **attributes))
    assert "warp" in export_refusal(3, path)
