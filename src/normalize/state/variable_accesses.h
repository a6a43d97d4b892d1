#pragma once

#include <list>
#include <vector>

#include "ir/traversal.h"

namespace tf2onnx {

// Everything that one run does with one variable.
struct VariableAccesses {
  Node* variable = nullptr;
  // Identities that forward the handle or reference; Switch and Enter nodes that forward the
  // handle.
  std::vector<Node*> aliases;
  std::vector<Node*> writes;
  std::vector<Use> reads;
  // A node that takes the handle for a purpose that we don't know.
  const Node* opaque_user = nullptr;
};

// `order` is sorted by data and control edges.
std::list<VariableAccesses> FindVariableAccesses(const std::vector<Node*>& order,
                                                 const ValueSet& cut);

// Whether the node's first input is a variable that it changes.
bool IsVariableWrite(const Node& node);
// Whether the node's first input must be a variable, and is only read.
bool IsVariableRead(const Node& node);

}  // namespace tf2onnx
