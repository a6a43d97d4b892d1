#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Guesses a graph's outputs, sorted by name: the tensors that nothing reads, or in a training graph
// the predictions that go into the loss. Savers, initializers, summaries, metrics and training
// steps are left out. If `inputs` are given, each output depends on one of them.
Values FindOutputs(const Graph& graph, const Values& inputs);

// Splits the ops that Grappler, optimize_for_inference and TensorFlow.js have fused into the
// original plain ones. An unknown combination is left as it is.
void ExpandFusedOps(Graph& graph);

// Makes the TensorArrays from before TensorFlow 1.0, and the ops on them, those of version 3.
void UpgradeOlderArrays(Graph& graph);

// Makes each draw of an older tf.random.Generator what it is today: a step of the generator's
// variable, and a stateless op.
void SplitGeneratorDraws(Graph& graph);

// Lets the nodes that read an optional read the tensors in it instead.
void UnwrapOptionals(Graph& graph);

}  // namespace tf2onnx
