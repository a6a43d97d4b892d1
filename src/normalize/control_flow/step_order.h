#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tf_ops/scopes.h"

namespace tf2onnx {

// One plain node, the Merges of one conditional, or the Exits of one loop.
struct NodeGroup {
  std::vector<const Node*> nodes;
  // The loop, or one of the branches; null for a plain node.
  const Scope* inside = nullptr;
  // The Merges of the loop variables that the Exits need.
  std::vector<const Node*> variables;
};

// Finds which nodes of one scope run together, and in which order.
class StepOrderer {
 public:
  StepOrderer(const std::vector<Node*>& order, const Scopes& scopes, const ValueSet& cut);

  // The groups directly in `scope` that `results` need, in order. Fails if two need each other.
  std::vector<NodeGroup> Order(const Values& results, const Scope* scope) const;

 private:
  class Search;
  const Scopes& scopes_;
  const ValueSet& cut_;
  absl::flat_hash_map<const Node*, size_t> positions_;
};

}  // namespace tf2onnx
