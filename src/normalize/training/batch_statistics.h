#pragma once

#include <vector>

#include "ir/graph.h"

// Batch norm in training mode, fused or written out. Only the update ops show which variables are
// its moving statistics. The outputs don't depend on those ops, so these look at the whole graph.
namespace tf2onnx {

// The nodes that compute a batch norm's statistics from the batch.
std::vector<Node*> FindBatchStatistics(Graph& graph);

// A fused batch norm reads its moving statistics only to update them. This moves the update to a
// copy of the node, so that the normalized result does not depend on state.
void SeparateMovingStatistics(Graph& graph, const std::vector<Node*>& norms, const Values& outputs);

// Switches each batch norm to its moving statistics, and removes the updates. If those can't be
// identified, the node gets a defect.
void UseMovingStatistics(Graph& graph);

}  // namespace tf2onnx
