"""Random ops. The targets draw without a seed, so each check errs once in about 1e9 runs."""

import numpy as np
import pytest
from harness.converter import Model, assert_same_distribution
from harness.exports import OnnxGraph, each_target, export, try_export
from harness.graphs import floats
from onnx import TensorProto, helper

each_format = pytest.mark.parametrize("target", ["saved-model", "graphdef", "tflite"])


@each_format
def test_distributions(target):
    graph = OnnxGraph()
    x = graph.input(np.full([41, 99], 0.3, "f"), ["rows", 99])
    logits = graph.input(np.array([[0, 1, -np.inf, 2.5], [90, 90, 89, 0]], "f"), ["n", 4])
    outputs = [
        graph.add("RandomNormal", shape=[61, 67], mean=3.0, scale=0.5),
        graph.add("RandomUniform", shape=[4000], low=-2.0, high=5.0),
        graph.add("RandomNormalLike", x),
        graph.add("RandomUniformLike", graph.add("Cast", x, to=TensorProto.INT64), dtype=1),
        graph.add("Bernoulli", x, dtype=TensorProto.INT32),
        graph.add("Multinomial", logits, sample_size=2000),
        graph.add("Multinomial", logits, sample_size=2000, dtype=TensorProto.INT64),
        graph.add("Dropout", x, np.float32(0.75), np.True_),
        graph.add("Dropout", x, None, graph.input(np.array(True))),
        graph.add("Dropout", x, None, graph.input(np.array(False))),
    ]
    path = graph.save(outputs)
    results = export(path, target)(graph.feeds)
    expected = dict(zip(outputs, Model(path).session.run(None, graph.feeds)))
    # ONNX Runtime expands a Bernoulli to a formula that gives 1 with the opposite probability.
    expected[outputs[4]] = (np.random.default_rng(0).random([41, 99]) < 0.3).astype("i")
    assert_same_distribution([[results[name] for name in outputs]], [list(expected.values())])


def region(name, nodes, inputs, outputs):
    def declared(pairs):
        return [helper.make_tensor_value_info(*pair) for pair in pairs]

    return helper.make_graph(nodes, name, declared(inputs), declared(outputs))


@each_format
@pytest.mark.parametrize("seed", [{}, {"seed": 1.0}], ids=["unseeded", "seeded"])
def test_no_draw_repeats_another(target, seed):
    graph = OnnxGraph()
    x = graph.input(floats(8), ["n"])
    draw = helper.make_node("RandomNormal", [], ["drawn"], shape=[8], **seed)
    drawn, going = ("drawn", TensorProto.FLOAT, [8]), ("going", TensorProto.BOOL, [])
    body = region("body", [draw], [("i", TensorProto.INT64, []), going], [going, drawn])
    branch = region("branch", [draw], [], [drawn])
    condition = graph.input(np.array(True))
    outputs = []
    for _ in range(2):
        outputs += [
            graph.add("RandomNormalLike", x, **seed),
            graph.add("RandomUniform", shape=[8], **seed),
            graph.add("RandomUniformLike", floats(8), **seed),
            graph.add("Loop", np.int64(3), None, body=body),
            graph.add("If", condition, then_branch=branch, else_branch=branch),
        ]
    result, _, model = try_export(graph.save(outputs), target)
    assert ("seed of a random op is ignored" in result.stderr) == bool(seed)
    runs = [array.reshape(-1, 8) for _ in range(2) for array in model(graph.feeds).values()]
    rows = np.concatenate(runs)
    assert len(np.unique(rows, axis=0)) == len(rows) == 28


@each_target
def test_dropout_gives_the_mask_that_it_applies(target):
    graph = OnnxGraph()
    x = floats(200)
    y, mask = graph.add("Dropout", graph.input(x), np.float32(0.5), np.True_, outputs=2)
    results = export(graph.save([y, mask]), target)(graph.feeds)
    assert 0 < results[mask].sum() < 200
    np.testing.assert_array_equal(results[y], 2 * x * results[mask])
