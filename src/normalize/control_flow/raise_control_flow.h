#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "tf_ops/scopes.h"

// Recovers nested loops and conditionals from a flat graph's Switch, Merge, Enter and Exit nodes.
// The graph is not changed. Switch and Enter only forward their input, so they are not listed.
namespace tf2onnx {

struct Conditional;
struct WhileLoop;

// A node that belongs to no well-formed loop or conditional, and the reason.
struct Tangle {
  const Node* node;
  Error error;
};

using Step =
    std::variant<const Node*, std::unique_ptr<Conditional>, std::unique_ptr<WhileLoop>, Tangle>;

// Each step comes after those that it needs.
struct Block {
  std::vector<Step> steps;
  Values results;
};

struct Conditional {
  // A bool or an index. An index that is out of range selects the last branch.
  Value* selector = nullptr;
  // Indexed by the selector's value. Each has one result for each Merge.
  std::vector<Block> branches;
  std::vector<const Node*> merges;
};

struct WhileLoop {
  struct Exit {
    const Node* node;
    // An index into `variables`.
    size_t variable;
  };
  // The Merge of each loop variable, whose output is its value in the test and in the body.
  std::vector<const Node*> variables;
  // Computes whether to run another iteration.
  Block test;
  // Computes the variables' next values.
  Block body;
  std::vector<Exit> exits;
};

// Returns the steps that compute the top-level values `results`, starting from the `cut` values.
// `order` must be the one that `scopes` was made from.
Block RaiseControlFlow(const Values& results, const std::vector<Node*>& order, const Scopes& scopes,
                       const ValueSet& cut);

}  // namespace tf2onnx
