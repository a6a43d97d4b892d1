"""Ops that move elements to computed places, or that find such places."""

import numpy as np
from harness.export_runs import check_runs, fixed_and_free
from harness.exports import OnnxGraph, each_target
from harness.graphs import floats
from harness.onnx_networks import ints


@fixed_and_free
def test_columns_to_images(target, is_free):
    graph = OnnxGraph()
    columns = graph.input(floats(2, 18, 15), is_free and ["n", 18, "blocks"])
    sizes = graph.input(ints(7, 6)) if is_free else ints(7, 6)
    window = {"strides": [2, 1], "dilations": [2, 1], "pads": [1, 0, 0, 1]}
    y = graph.add("Col2Im", columns, sizes, ints(2, 3), **window)
    check_runs(graph, y, target, *[[floats(1, 18, 4), ints(4, 3)]] * is_free)


@fixed_and_free
def test_places_of_maxima_and_unpooling(target, is_free):
    graph = OnnxGraph()
    x = graph.input(floats(2, 3, 6, 8).round(), is_free and list("nchw"))
    halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
    odd = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1], "ceil_mode": 1}
    halved = graph.add("MaxPool", x, outputs=2, **halving)
    outputs = [
        *halved,
        *graph.add("MaxPool", x, outputs=2, **odd),
        *graph.add("MaxPool", x, outputs=2, storage_order=1, dilations=[2, 1], **halving),
        graph.add("MaxUnpool", *halved, **halving),
        graph.add("MaxUnpool", *halved, graph.add("Shape", x), **halving),
    ]
    check_runs(graph, outputs, target, *[[floats(1, 2, 4, 4)]] * is_free)


@each_target
def test_unique_elements_and_rows(target):
    graph = OnnxGraph()
    x = graph.input(floats(30, 2).round() + 0, ["n", 2])
    ids = graph.input(ints(2**40, -3, 2**40 + 1, -3, -(2**63), 2**40), ["ids"])
    outputs = []
    for order in (0, 1):
        for given, axis in [(x, {}), (x, {"axis": 0}), (x, {"axis": -1}), (ids, {})]:
            outputs += graph.add("Unique", given, sorted=order, outputs=4, **axis)
    check_runs(graph, outputs, target, [np.ones([1, 2], "f"), ints()])


@each_target
def test_writes_to_a_cache(target):
    graph = OnnxGraph(24)
    cache = graph.input(floats(2, 3, 6, 4), ["n", 3, "room", 4])
    update = graph.input(floats(2, 3, 2, 4), ["n", 3, "length", 4])
    starts = graph.input(ints(4, 1), ["n"])
    outputs = [
        graph.add("TensorScatter", cache, update),
        graph.add("TensorScatter", cache, update, starts),
        graph.add(
            "TensorScatter", cache, update, graph.add("Add", starts, ints(7)), mode="circular"
        ),
    ]
    check_runs(graph, outputs, target, [floats(1, 3, 5, 4), floats(1, 3, 4, 4), ints(1)])


@fixed_and_free
def test_antialiased_and_cropped_resizes(target, is_free):
    graph = OnnxGraph()
    x = graph.input(floats(2, 3, 17, 20), is_free and ["n", 3, "h", "w"])

    def resize(crop, scales, sizes, **attributes):
        floated = (each and np.array(each, "f") for each in (crop, scales))
        return graph.add("Resize", x, *floated, sizes and ints(*sizes), axes=[2, 3], **attributes)

    crops = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    corners = {"coordinate_transformation_mode": "align_corners"}
    outputs = [
        resize(None, None, [5, 31], mode="linear", antialias=1),
        resize(None, [0.5, 0.25], None, mode="linear", antialias=1, exclude_outside=1),
        resize(None, None, [6, 7], mode="cubic", antialias=1, cubic_coeff_a=-0.5),
        resize(None, [2, 2], None, mode="linear", antialias=1),
        resize(None, [0.6, 1.7], None, mode="linear", **corners),
        resize(None, [0.6, 1.7], None, mode="cubic", **corners),
        resize([0.1, -0.3, 0.8, 1.2], None, [17, 6], mode="linear", **crops),
        resize([0.2, 0.1, 1.3, 0.7], [0.5, 1.5], None, mode="linear", **crops),
        resize([0.9, 0.2, 0.1, 0.5], None, [4, 1], **crops),
    ]
    check_runs(graph, outputs, target, *[[floats(1, 3, 12, 8)]] * is_free)


@each_target
def test_running_products(target):
    graph = OnnxGraph(26)
    x, axis = graph.input(floats(3, 12), ["n", 12]), graph.input(np.array(-1))
    outputs = [
        graph.add("CumProd", x, np.int64(0), exclusive=1),
        graph.add("CumProd", x, axis, reverse=1),
    ]
    check_runs(graph, outputs, target, [floats(2, 12), np.array(0)])
