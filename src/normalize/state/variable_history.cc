#include "normalize/state/variable_history.h"

#include <algorithm>
#include <set>

#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

constexpr int64_t kNoChange = VariableHistory::kNone;

// A Merge or an Enter lies in another scope than the tensor that it takes.
bool ReadsAcrossScopes(const Node& node) { return IsMerge(node) || IsEnter(node) || IsExit(node); }

bool IsSameRegion(const Scope& a, const Scope& b) {
  return a.is_loop() ? &a == &b : a.selector == b.selector && a.ways == b.ways;
}

// From the top level inwards.
std::vector<const Scope*> ScopesDownTo(const Scope* scope) {
  std::vector<const Scope*> path;
  for (; scope != nullptr; scope = scope->parent) path.insert(path.begin(), scope);
  return path;
}

int64_t& LastIn(VariableHistory& history, int64_t parent, const Scope* scope) {
  return parent == kNoChange ? history.last : history.changes[parent].lasts[scope->branch];
}

int64_t AppendChange(VariableHistory& history, VariableHistory::Change change) {
  const int64_t index = std::ssize(history.changes);
  change.previous = std::exchange(LastIn(history, change.parent, change.scope), index);
  if (change.inside != nullptr)
    change.lasts.assign(change.inside->is_loop() ? 1 : change.inside->ways, kNoChange);
  history.changes.push_back(std::move(change));
  return index;
}

// Conditionals with one selector share their scopes. Those that are `finished` before the write
// runs are not the one that it is in.
int64_t AppendWrite(VariableHistory& history, Node& write, const Scope* scope,
                    const std::set<int64_t>& finished,
                    absl::flat_hash_map<const Scope*, int64_t>& loops) {
  int64_t parent = kNoChange;
  for (const Scope* inside : ScopesDownTo(scope)) {
    const int64_t last = LastIn(history, parent, inside->parent);
    const Scope* open = last != kNoChange ? history.changes[last].inside : nullptr;
    if (open != nullptr && IsSameRegion(*open, *inside) && !finished.contains(last)) {
      parent = last;
      continue;
    }
    parent = AppendChange(history, {&write, inside, inside->parent, parent});
    if (inside->is_loop() && !loops.emplace(inside, parent).second)
      FailUnsupported("no edge orders ", write.name, " and another write to it");
  }
  return AppendChange(history, {&write, nullptr, scope, parent});
}

// The change in `scope` that is `change` or lies around it.
int64_t ChangeIn(const Scope* scope, const VariableHistory& history, int64_t change) {
  while (history.changes[change].scope != scope) change = history.changes[change].parent;
  return change;
}

// In a loop that writes, nothing from before the loop is seen directly.
void StartAtIteration(VariableHistory::Read& read, const VariableHistory& history,
                      const absl::flat_hash_map<const Scope*, int64_t>& loops) {
  const Scope* loop = read.scope;
  while (loop != nullptr && !loops.contains(loop)) loop = loop->parent;
  if (loop == nullptr) return;
  if (read.sees != kNoChange && Encloses(loop, history.changes[read.sees].scope)) return;
  read.sees = loops.at(loop);
  read.sees_start = true;
}

}  // namespace

Historian::Historian(const std::vector<Node*>& order, const ValueSet& cut, const ScopeGates& gates,
                     NodeSet written_variables)
    : gates_(gates), scopes_(gates.scopes()), written_variables_(std::move(written_variables)) {
  for (const Node* node : order) {
    positions_.emplace(node, positions_.size());
    for (const Node* before : Producers(node->inputs(), cut)) successors_[before].push_back(node);
    for (const Node* before : node->control_inputs) successors_[before].push_back(node);
  }
}

VariableHistory Historian::HistoryOf(const VariableAccesses& accesses) const {
  RequireFollowable(accesses);
  VariableHistory history;
  for (const Use& use : accesses.reads) {
    const Value* tensor = use.node->input(use.index);
    history.reads.push_back(
        {use, ReadsAcrossScopes(*use.node) ? scopes_.Of(tensor) : scopes_.Of(use.node)});
  }
  const size_t last_position = LastPositionOf(accesses);
  const std::vector<Node*> writes = SortedWrites(accesses.writes, last_position);
  absl::flat_hash_map<const Node*, std::set<int64_t>> finished_before;
  absl::flat_hash_map<const Scope*, int64_t> loops;
  for (Node* write : writes) {
    const Scope* scope = scopes_.Of(write);
    const int64_t change = AppendWrite(history, *write, scope, finished_before[write], loops);
    const Followers followers = FollowersOf(*write, last_position);
    for (const Node* other : writes) {
      const auto reached = followers.find(other);
      if (reached != followers.end() && reached->second != scope)
        finished_before[other].insert(ChangeIn(reached->second, history, change));
    }
    for (VariableHistory::Read& read : history.reads) {
      const Node* node = read.use.node;
      if (IsMerge(*node)) node = node->input(read.use.index)->producer();
      const auto reached = followers.find(node);
      if (node == write && IsMerge(*read.use.node)) {
        read.sees = change;
      } else if (reached != followers.end() && Encloses(reached->second, read.scope)) {
        read.sees = ChangeIn(reached->second, history, change);
      }
    }
  }
  for (VariableHistory::Read& read : history.reads) StartAtIteration(read, history, loops);
  return history;
}

void Historian::RequireFollowable(const VariableAccesses& accesses) const {
  const auto check = [&](const Node& node) {
    if (!gates_.IsSound(node)) FailUnsupported(node.name, " is in a malformed loop or branch");
    for (const Scope* scope : ScopesDownTo(scopes_.Of(&node))) {
      // Its value may differ between conditionals that look like one.
      if (!scope->is_loop() && written_variables_.contains(scope->selector->producer())) {
        FailUnsupported(node.name, " is in a branch on ", scope->selector->producer()->name,
                        ", a reference variable that the run changes");
      }
    }
  };
  for (const Use& read : accesses.reads) check(*read.node);
  for (const Node* write : accesses.writes) {
    check(*write);
    for (const Scope* scope : ScopesDownTo(scopes_.Of(write))) {
      if (scope->is_loop() && gates_.IsInConditionOf(*scope, *write))
        FailUnsupported(write->name, " changes it in a loop's condition; move that into the body");
    }
  }
}

// Leaves the scopes around the write one at a time, from the inside.
Historian::Followers Historian::FollowersOf(const Node& write, size_t last_position) const {
  Followers followers;
  NodeSet seen = {&write};
  std::vector<const Node*> held = {&write};
  for (const Scope* scope = scopes_.Of(&write);; scope = scope->parent) {
    std::vector<const Node*> pending = std::exchange(held, {});
    for (const Node* node : pending) {
      if (node != &write) followers.emplace(node, scope);
    }
    while (!pending.empty()) {
      const auto successors = successors_.find(pending.back());
      pending.pop_back();
      if (successors == successors_.end()) continue;
      for (const Node* next : successors->second) {
        if (positions_.at(next) > last_position || !seen.insert(next).second) continue;
        const Scope* own = scopes_.Of(next);
        const bool leaves = !Encloses(scope, own) || (own == scope && IsNextIteration(*next));
        const bool goes_on = scope == nullptr || !leaves;
        (goes_on ? pending : held).push_back(next);
        if (goes_on) followers.emplace(next, scope);
      }
    }
    if (scope == nullptr) break;
  }
  // What is reached only in the next iteration does not follow the write.
  absl::erase_if(followers, [&](const auto& entry) {
    const Scope* own = scopes_.Of(entry.first);
    for (const Scope* left = scopes_.Of(&write); left != entry.second; left = left->parent) {
      if (left->is_loop() && Encloses(left, own)) return true;
    }
    return false;
  });
  return followers;
}

// A loop's body is sorted after its exits, so with loops the writes come in no useful order.
std::vector<Node*> Historian::SortedWrites(std::vector<Node*> writes, size_t last_position) const {
  if (writes.size() == 1 || !gates_.has_loops()) return writes;
  absl::flat_hash_map<const Node*, int64_t> earlier_writes;
  for (const Node* write : writes) {
    const Followers followers = FollowersOf(*write, last_position);
    for (const Node* other : writes) earlier_writes[other] += followers.contains(other) ? 1 : 0;
  }
  std::ranges::stable_sort(writes, {}, [&](const Node* write) { return earlier_writes.at(write); });
  return writes;
}

// No node that is sorted after this position leads to an access.
size_t Historian::LastPositionOf(const VariableAccesses& accesses) const {
  if (gates_.has_loops()) return positions_.size();
  const size_t last_write = positions_.at(accesses.writes.back());
  if (accesses.reads.empty()) return last_write;
  return std::max(last_write, positions_.at(accesses.reads.back().node));
}

}  // namespace tf2onnx
