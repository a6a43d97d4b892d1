#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// The tensors that a graph is most likely meant to give, sorted by name: its loose ends, and in a
// training graph the predictions that go into the loss. Savers, initializers, summaries, metrics
// and training steps are left out. With `inputs`, only tensors that depend on one of those.
Values FindOutputs(const Graph& graph, const Values& inputs);

}  // namespace tf2onnx
