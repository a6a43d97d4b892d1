#pragma once

#include <list>
#include <vector>

#include "ir/traversal.h"

namespace tf2onnx {

// Everything that one run does with one variable.
struct VariableAccesses {
  struct Write {
    Node* node;
    // Under a TensorFlow 1 conditional or loop.
    bool is_guarded;
  };
  struct Read {
    Use use;
    // The last write that must run before it; -1 for the value from before the run.
    int64_t sees = -1;
  };

  Node* variable = nullptr;
  // Identities that hand on the handle or the reference.
  std::vector<Node*> aliases;
  // In an order in which they can run.
  std::vector<Write> writes;
  std::vector<Read> reads;
  // A node that takes the handle and may do anything with it, such as a While.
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
