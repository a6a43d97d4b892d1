"""Running one exported model several times, as its sizes change."""

import pytest

from harness.exports import assert_like_onnx_runtime

# Handlers build the same for both targets, and TensorFlow is slow to load a model.
fixed_and_free = pytest.mark.parametrize(
    ("target", "is_free"), [("tflite", False), ("tflite", True), ("saved-model", True)]
)


def check_runs(graph, outputs, target, *other_inputs, flags=()):
    """Runs the graph's own inputs, then each list of other inputs, and then its own again."""
    model = graph.check(outputs, target, *flags)
    for arrays in [*other_inputs, graph.feeds.values()]:
        assert_like_onnx_runtime(model, "model.onnx", dict(zip(graph.feeds, arrays, strict=True)))
    return model
