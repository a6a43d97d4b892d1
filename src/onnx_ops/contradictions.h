#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Builds each node of a lowered graph again, and fails at the first whose inputs no longer fit.
// This finds conflicts that lowering misses: when a handler refines a shape, the nodes built
// earlier are not checked again. The graph must be discarded afterwards.
void FailOnContradiction(Graph& graph);

}  // namespace tf2onnx
