#pragma once

#include <list>
#include <vector>

#include "ir/traversal.h"

namespace tf2onnx {

// Everything that one run does with one variable.
struct VariableAccesses {
  struct Write {
    Node* node;
    // Whether it is inside a branch or a loop.
    bool is_guarded;
  };
  struct Read {
    Use use;
    // The index of the last write that runs before it; -1 if it reads the initial value.
    int64_t sees = -1;
    // For a read in a branch or loop: the Switch or Enter that brings the value there.
    const Node* gate = nullptr;
  };

  Node* variable = nullptr;
  // Identities that forward the handle or reference; Switch and Enter nodes that forward the
  // handle.
  std::vector<Node*> aliases;
  // In an order in which they can run.
  std::vector<Write> writes;
  std::vector<Read> reads;
  // A node whose effect on the variable can't be followed: a write in a loop, a write in a branch
  // with a later read, or an unknown use of the handle.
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
