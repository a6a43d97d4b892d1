"""LSTM, GRU and RNN, as loops and written out."""

import numpy as np
import pytest
from harness.exports import OnnxGraph, assert_like_onnx_runtime, each_target, export_refusal
from harness.graphs import floats

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
HIDDEN = 4


def layer(graph, op, x, lengths=None, states=(), peepholes=False, **options):
    directions = 2 if options.get("direction") == "bidirectional" else 1
    rows = GATES[op] * HIDDEN
    weights = floats(directions, rows, 2), floats(directions, rows, HIDDEN) / 3
    inputs = [x, *weights, floats(directions, 2 * rows) / 2, lengths, *states]
    if peepholes:
        inputs += [None] * (7 - len(inputs)) + [floats(directions, 3 * HIDDEN)]
    return graph.add(op, *inputs, outputs=3 if op == "LSTM" else 2, hidden_size=HIDDEN, **options)


def all_kinds(graph, x, lengths=None):
    return [
        *layer(graph, "LSTM", x, lengths, direction="bidirectional"),
        *layer(graph, "GRU", x, lengths, direction="bidirectional", linear_before_reset=1),
        *layer(graph, "GRU", x, lengths, direction="reverse"),
        *layer(graph, "RNN", x, lengths),
    ]


@each_target
@pytest.mark.parametrize("has_lengths", [False, True])
def test_free_sizes_change_between_runs(target, has_lengths):
    def feeds(steps, batch):
        lengths = {"x1": np.arange(steps, steps - batch, -1, np.int32).clip(0)}
        return {"x0": floats(steps, batch, 2)} | (lengths if has_lengths else {})

    graph = OnnxGraph()
    x = graph.input(feeds(5, 3)["x0"], ["time", "batch", 2])
    lengths = graph.input(feeds(5, 3)["x1"], ["batch"]) if has_lengths else None
    model = graph.check(all_kinds(graph, x, lengths), target)
    for sizes in (5, 3), (1, 1), (33, 2), (2, 4), (5, 3):
        assert_like_onnx_runtime(model, "model.onnx", feeds(*sizes))


@pytest.mark.parametrize(("steps", "has_loop"), [(7, False), (200, True)])
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_few_steps_are_written_out_for_tflite(steps, has_loop, flags):
    graph = OnnxGraph()
    lengths = graph.input(np.array([steps, 3], np.int32))
    x = graph.input(floats(steps, 2, 2))
    model = graph.check(all_kinds(graph, x) + all_kinds(graph, x, lengths), "tflite", *flags)
    assert ("WHILE" in model.ops) == has_loop
    assert_like_onnx_runtime(model, "model.onnx", graph.feeds)


@pytest.mark.parametrize("target", ["saved-model", "graphdef", "tflite"])
def test_one_step_with_states_needs_no_loop(target):
    graph = OnnxGraph()
    x = graph.input(floats(1, 3, 2), [1, "batch", 2])
    h, c = (graph.input(floats(1, 3, HIDDEN) * i, [1, "batch", HIDDEN]) for i in (1, -2))
    model = graph.check(layer(graph, "LSTM", x, states=[h, c]), target)
    assert not {"WHILE", "StatelessWhile"} & model.ops.keys()


def test_only_the_last_state_needs_no_stack():
    graph = OnnxGraph()
    x = graph.input(floats(40, 1, 2), ["time", 1, 2])
    assert graph.check(layer(graph, "GRU", x)[1], "tflite").ops["WHILE"] == 1


@each_target
def test_attributes(target):
    graph = OnnxGraph()
    x = graph.input(floats(3, 2, 2), ["time", 2, 2])
    mixed = {
        "direction": "bidirectional",
        "activations": ["HardSigmoid", "LeakyRelu", "ScaledTanh", "Sigmoid", "Affine", "Elu"],
        "activation_alpha": [0.3, 0.1, 1.5, 0.5, 0.7],
        "activation_beta": [0.4, 0.6, 0.1],
    }
    thresholded = {"activations": ["Sigmoid", "ThresholdedRelu"], "activation_alpha": [0.2]}
    results = [
        *layer(graph, "LSTM", x, peepholes=True, clip=0.7),
        *layer(graph, "LSTM", x, input_forget=1),
        *layer(graph, "LSTM", x, **mixed),
        *layer(graph, "GRU", x, **thresholded),
        *layer(graph, "GRU", x, clip=0.5, linear_before_reset=1),
        *layer(graph, "RNN", x, activations=["LeakyRelu"], activation_alpha=[0.3]),
    ]
    graph.check(results, target)


def test_an_activation_without_its_parameter_is_refused():
    graph = OnnxGraph()
    results = layer(graph, "GRU", graph.input(floats(3, 2, 2)), activations=["Sigmoid", "Affine"])
    assert "activation_alpha lacks a value" in export_refusal(4, graph.save(results))
