#pragma once

#include <vector>

#include "ir/graph.h"

// Batch norm in training mode, fused or written out. Only the updates tell which variables are its
// moving statistics, and they are not upstream of the outputs, so these look at the whole graph.
namespace tf2onnx {

// The nodes that compute a batch norm's statistics from the batch.
std::vector<Node*> FindBatchStatistics(Graph& graph);

// A fused one reads the moving statistics only to give their next values. A copy of it takes that
// over, so that its result needs no state.
void SeparateMovingStatistics(Graph& graph, const std::vector<Node*>& norms, const Values& outputs);

// Makes them use the moving statistics, and removes the updates. One whose moving statistics can't
// be told gets a defect.
void UseMovingStatistics(Graph& graph);

}  // namespace tf2onnx
