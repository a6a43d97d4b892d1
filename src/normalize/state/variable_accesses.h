#pragma once

#include <list>
#include <vector>

#include "ir/traversal.h"

namespace tf2onnx {

// Everything that one run does with one variable.
struct VariableAccesses {
  struct Write {
    Node* node;
    // In a branch or a loop.
    bool is_guarded;
  };
  struct Read {
    Use use;
    // The last write that must run before it; -1 for the value from before the run.
    int64_t sees = -1;
    // For a read in a branch or loop: the gate through which the variable's value gets there.
    const Node* gate = nullptr;
  };

  Node* variable = nullptr;
  // Identities that hand on the handle or the reference, and gates that hand on the handle.
  std::vector<Node*> aliases;
  // In an order in which they can run.
  std::vector<Write> writes;
  std::vector<Read> reads;
  // A node whose effect on the variable can't be followed: a write in a loop, one in a branch that
  // a read comes after, or an op that may do anything with the handle.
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
