#pragma once

#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/traversal.h"

namespace tf2onnx {

// A loop, or one branch of a conditional. Null stands for the top level.
struct Scope {
  const Scope* parent = nullptr;
  // For a branch: the Switch's predicate or index, and which of its `ways` outputs leads here.
  Value* selector = nullptr;
  int64_t branch = 0;
  int64_t ways = 0;
  // For a loop: the frame_name of its Enter nodes.
  std::string frame;

  bool is_loop() const { return selector == nullptr; }
};

// Whether `inner` is `outer` or lies inside it.
bool Encloses(const Scope* outer, const Scope* inner);
// The innermost loop at or around a scope.
const Scope* LoopAround(const Scope* scope);

// Finds the loop or branch that each tensor of a flat graph is in, from the edges alone.
class Scopes {
 public:
  // `order` is sorted by data and control edges. The `cut` values are at the top level.
  Scopes(const std::vector<Node*>& order, ValueSet cut);

  const Scope* Of(const Value* value) const;
  // The innermost scope of the node's inputs; for a conditional's Merge, the one around the
  // branches.
  const Scope* Of(const Node* node) const;
  // Why the node belongs to no well-formed loop or conditional; null if it is fine.
  const Error* FaultOf(const Node* node) const;

 private:
  void Visit(const Node& node);
  void VisitMerge(const Node& node);
  const Scope* Meeting(const Node& node) const;
  const Scope* Frame(const Node& enter, const Scope* around);
  const Scope* Branch(const Node& gate, const Scope* around, int64_t branch);

  ValueSet cut_;
  std::deque<Scope> scopes_;
  std::map<std::string, Scope*> frames_;
  std::map<std::tuple<const Scope*, const Value*, int64_t, int64_t>, const Scope*> branches_;
  absl::flat_hash_map<const Node*, const Scope*> of_nodes_;
  absl::flat_hash_map<const Value*, const Scope*> of_values_;
  absl::flat_hash_map<const Node*, Error> faults_;
  bool moved_a_frame_ = false;
};

}  // namespace tf2onnx
