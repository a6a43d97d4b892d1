#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "tf_ops/scopes.h"

// The nesting of loops and conditionals that a flat graph's Switch, Merge, Enter and Exit nodes
// mean. The nodes stay in their graph. Gates are no steps: their outputs stand for their input.
namespace tf2onnx {

struct Conditional;
struct WhileLoop;

// A node that fits no nesting.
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
  // A bool, or an index for which the last branch also stands for all that are out of range.
  Value* selector = nullptr;
  // By the selector's value. Each has one result for each Merge.
  std::vector<Block> branches;
  std::vector<const Node*> merges;
};

struct WhileLoop {
  struct Exit {
    const Node* node;
    // Its place among the variables.
    size_t variable;
  };
  // The Merge of each loop variable, whose output is its value in the test and in the body.
  std::vector<const Node*> variables;
  // Gives whether the body runs (again).
  Block test;
  // Gives the variables' next values.
  Block body;
  std::vector<Exit> exits;
};

// The steps that compute `results`, which are at the top level, without going above `cut`.
// `order` is the one that `scopes` was made from.
Block RaiseControlFlow(const Values& results, const std::vector<Node*>& order, const Scopes& scopes,
                       const ValueSet& cut);

}  // namespace tf2onnx
