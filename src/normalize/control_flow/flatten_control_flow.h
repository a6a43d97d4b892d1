#pragma once

#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

struct Flattened {
  // What stands for the node's outputs.
  Values results;
  // Has run once everything in the branch or loop has.
  Node* done = nullptr;
  // The calls of its functions, which are still to be inlined.
  std::vector<Node*> calls;
};

// Adds what such a node does as Switch, Merge, Enter and Exit around calls. In one flat graph,
// pruning, freezing and every other pass reach into branches and loops without knowing of them.
Flattened FlattenControlFlow(Graph& graph, const Node& node);

}  // namespace tf2onnx
