#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Spells the ops that Grappler and optimize_for_inference fuse as the plain ones they came from.
// A combination that we don't know stays as it is.
void ExpandFusedOps(Graph& graph);

}  // namespace tf2onnx
