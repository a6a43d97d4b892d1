#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tf_ops/scopes.h"

namespace tf2onnx {

// Leads further values into and out of the loops and branches of a flat graph. It adds the nodes
// that TensorFlow needs, so that a frozen graph still runs there.
class ScopeGates {
 public:
  // `order` is sorted by data and control edges.
  ScopeGates(Graph& graph, const std::vector<Node*>& order, const ValueSet& cut);

  const Scopes& scopes() const { return scopes_; }
  bool has_loops() const { return !loops_.empty(); }
  // Whether the node and all loops around it are well formed.
  bool IsSound(const Node& node) const;
  bool IsInConditionOf(const Scope& loop, const Node& node) const {
    return loops_.at(&loop).condition.contains(&node);
  }

  // The value as `user` must take it. `from` encloses `to`.
  Value* Bring(Value* value, const Scope* from, const Scope* to, const Node& user);
  // Has an output for each branch of the conditional that `branch` belongs to.
  Node* AddSwitch(Value* value, const Scope& branch, const Node& user);

  struct LoopVariable {
    Value* in_condition;
    Value* in_body;
    Value* after_loop;
  };
  // `next` is its value at the end of the body.
  LoopVariable AddLoopVariable(Value* first, Value* next, const Scope& loop,
                               const std::string& name);

 private:
  struct Loop {
    const Node* enter = nullptr;
    Node* loop_cond = nullptr;
    NodeSet condition;
  };

  NodeSet ConditionOf(const Node& loop_cond) const;
  Value* AddEnter(Value* value, const Scope& loop, bool is_constant, const std::string& name);
  Node* AddGate(Value* value, Value* selector, int64_t ways, const std::string& name);

  Graph& graph_;
  Scopes scopes_;
  absl::flat_hash_map<const Scope*, Loop> loops_;
};

}  // namespace tf2onnx
