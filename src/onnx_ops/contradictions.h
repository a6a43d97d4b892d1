#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// What a node demands of its input's shape reaches only the nodes that are built later, so the
// earlier ones may contradict it unnoticed. This builds each node of a lowered graph again, and
// fails at the first that no longer fits. The graph is of no further use.
void FailOnContradiction(Graph& graph);

}  // namespace tf2onnx
