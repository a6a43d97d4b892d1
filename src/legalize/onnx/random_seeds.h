#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// ONNX Runtime seeds a random op by its place in its own graph, so two loops or branches that look
// alike would draw the same numbers. Where a model has several, those in regions get a seed each.
void SeedRandomOpsInRegions(Graph& model);

}  // namespace tf2onnx
