#pragma once

#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

struct Flattened {
  // The replacements for the node's outputs.
  Values results;
  // Runs after everything in the branch or loop.
  Node* done = nullptr;
  // The calls of its functions, which are still to be inlined.
  std::vector<Node*> calls;
};

// Builds an If, Case, While, For or MapDefun from Switch, Merge, Enter and Exit nodes around plain
// calls. With one flat graph, pruning, freezing and the other passes need no code for branches and
// loops.
Flattened FlattenControlFlow(Graph& graph, const Node& node);

}  // namespace tf2onnx
