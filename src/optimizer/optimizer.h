#pragma once

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// Runs the passes in their order, and verifies the graph after each that changed it.
void Optimize(Graph& graph, const Log& log);

}  // namespace tf2onnx
