#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Spells the ops of lists.h, in the graph and its regions, with ONNX's sequences.
void ExpandLists(Graph& graph);

}  // namespace tf2onnx
