#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "normalize/state/scope_gates.h"
#include "normalize/state/variable_accesses.h"

namespace tf2onnx {

// The changes of one variable in a run, and which of them each read sees. For example,
//
//   v = a;  while (...) { x = v;  if (p) v += x; }  y = v;
//
// has four changes: the assignment, the loop after it, the conditional in the loop, and the sum in
// one of its branches. x sees the start of an iteration, and y the result of the loop.
struct VariableHistory {
  static constexpr int64_t kNone = -1;

  // A write, or a loop or a conditional with writes in it. Indices refer to `changes`.
  struct Change {
    // For a loop or a conditional, the first one in it.
    Node* write;
    // The loop, or one branch of the conditional; null for a write.
    const Scope* inside = nullptr;
    // Where its result is.
    const Scope* scope = nullptr;
    // The change around it, and the one before it in the same body or branch.
    int64_t parent = kNone;
    int64_t previous = kNone;
    // The last change in the loop's body, or in each branch.
    std::vector<int64_t> lasts;
  };
  struct Read {
    Use use;
    const Scope* scope = nullptr;
    // kNone for the value before the run.
    int64_t sees = kNone;
    // Whether `sees` is a loop around the read, which sees what the iteration starts with.
    bool sees_start = false;
  };

  // Each comes after its parent and its previous one.
  std::vector<Change> changes;
  int64_t last = kNone;
  std::vector<Read> reads;
};

// Orders the accesses of variables by the data and control edges. A read that no edge orders after
// a write is taken to run before it.
class Historian {
 public:
  Historian(const std::vector<Node*>& order, const ValueSet& cut, const ScopeGates& gates,
            NodeSet written_variables);

  // Fails where the writes can't be followed.
  VariableHistory HistoryOf(const VariableAccesses& accesses) const;

 private:
  // For each node that runs after the write: the innermost scope that it is reached in.
  using Followers = absl::flat_hash_map<const Node*, const Scope*>;

  void RequireFollowable(const VariableAccesses& accesses) const;
  Followers FollowersOf(const Node& write, size_t last_position) const;
  std::vector<Node*> SortedWrites(std::vector<Node*> writes, size_t last_position) const;
  size_t LastPositionOf(const VariableAccesses& accesses) const;

  const ScopeGates& gates_;
  const Scopes& scopes_;
  NodeSet written_variables_;
  absl::flat_hash_map<const Node*, size_t> positions_;
  absl::flat_hash_map<const Node*, std::vector<const Node*>> successors_;
};

}  // namespace tf2onnx
