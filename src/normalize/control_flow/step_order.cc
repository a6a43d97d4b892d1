#include "normalize/control_flow/step_order.h"

#include <algorithm>
#include <ranges>

#include "base/printable.h"
#include "ir/cycle_error.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {

// For example, take three conditionals with the same predicate p:
//
//   a = p ? f(x) : x    b = p ? g(x) : x    c = a + b    d = p ? h(c) : c
//
// Each of the Merges a, b and d is a unit, and so is the plain node c. The search first tries one
// conditional for all three Merges. That is a cycle here, as d needs c and c needs a, so it goes
// back to separate units. Then a and b get level 0, and c and d level 1. Within a level plain nodes
// come first, and Merges with one selector form a group. The order is {a, b}, c, {d}.
class StepOrderer::Search {
 public:
  Search(const StepOrderer& orderer, const Scope* scope)
      : orderer_(orderer), scopes_(orderer.scopes_), scope_(scope) {}

  std::vector<NodeGroup> Run(const Values& results) {
    for (const Value* result : results) UnitOf(result);
    for (size_t unit = 0; unit < units_.size(); ++unit) FindNeeds(unit);
    // Merges with the same selector usually belong to one conditional. That can make a cycle: an
    // `is_training` flag, for example, selects many conditionals in a row.
    const std::vector<Unit> separate = units_;
    JoinBySelector();
    if (SetLevels() != nullptr) {
      units_ = separate;
      if (const Node* stuck = SetLevels()) {
        throw CycleError(
            ErrorKind::kUnsupported,
            "the loops and conditionals above " + Escaped(stuck->name) +
                " need each other's results; convert the graph as it was before optimization");
      }
    }

    // Conditionals of one level don't need each other, so those with one selector become one.
    std::vector<NodeGroup> groups;
    absl::flat_hash_map<GroupKey, size_t> places;
    for (const size_t index : SortedUnits()) {
      const Unit& unit = units_[index];
      size_t place = groups.size();
      if (unit.inside != nullptr) {
        const Scope* loop = unit.inside->is_loop() ? unit.inside : nullptr;
        const GroupKey key = {units_[Leader(index)].level, loop, unit.inside->selector,
                              unit.inside->ways};
        place = places.emplace(key, place).first->second;
      }
      if (place == groups.size()) groups.push_back({{}, unit.inside, variables_[unit.inside]});
      groups[place].nodes.push_back(unit.node);
    }
    return groups;
  }

 private:
  // The level, then either the loop, or a conditional's selector and number of branches.
  using GroupKey = std::tuple<int, const Scope*, const Value*, int64_t>;

  // A node of this scope. A Merge or an Exit also stands for the nodes `inside` that it needs.
  struct Unit {
    const Node* node;
    const Scope* inside;
    // Units that share inner nodes must run together. This is their union-find parent.
    size_t leader;
    std::vector<size_t> needs;
    // The number of loops and conditionals on the longest path to this unit.
    int level = 0;
  };

  size_t Leader(size_t unit) {
    while (units_[unit].leader != unit) {
      unit = units_[unit].leader = units_[units_[unit].leader].leader;
    }
    return unit;
  }

  std::vector<size_t> SortedUnits() {
    std::vector<std::tuple<int, bool, size_t, size_t>> keys;
    keys.reserve(units_.size());
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      keys.emplace_back(units_[Leader(unit)].level, units_[unit].inside != nullptr,
                        orderer_.positions_.at(units_[unit].node), unit);
    }
    std::ranges::sort(keys);
    const auto units = keys | std::views::elements<3>;
    return {units.begin(), units.end()};
  }

  const Scope* Inside(const Node& node) const {
    if (scopes_.FaultOf(&node) != nullptr || (!IsMerge(node) && !IsExit(node))) return nullptr;
    for (const Value* input : node.inputs()) {
      const Scope* scope = scopes_.Of(input);
      if (scope != nullptr && scope->parent == scope_) return scope;
    }
    return nullptr;
  }

  // Finds or adds the unit that computes `value`. There is none for a value from an outer scope, a
  // model input or a loop variable.
  std::optional<size_t> UnitOf(const Value* value) {
    while (!orderer_.cut_.contains(value) && IsGate(*value->producer()) &&
           scopes_.FaultOf(value->producer()) == nullptr) {
      value = value->producer()->input(0);
    }
    const Node* node = value->producer();
    if (orderer_.cut_.contains(value) || scopes_.Of(node) != scope_ ||
        (BackEdgeOf(*node) != nullptr && scopes_.FaultOf(node) == nullptr)) {
      return std::nullopt;
    }
    const auto [entry, is_new] = places_.emplace(node, units_.size());
    if (is_new) units_.push_back({node, Inside(*node), units_.size()});
    return entry->second;
  }

  void FindNeeds(size_t unit) {
    const Node* own = units_[unit].node;
    const Scope* inside = units_[unit].inside;
    if (scopes_.FaultOf(own) != nullptr) return;
    std::vector<const Value*> pending(own->inputs().begin(), own->inputs().end());
    if (inside != nullptr && !inside->is_loop()) pending.push_back(inside->selector);
    NodeSet gates;
    while (!pending.empty()) {
      const Value* value = pending.back();
      pending.pop_back();
      const Node* node = value->producer();
      if (Encloses(scopes_.Of(value), scope_)) {
        if (const auto needed = UnitOf(value)) units_[unit].needs.push_back(*needed);
        continue;
      }
      // Sharing a Switch, Enter or Const does not join two units, as these are free to repeat.
      if (IsGate(*node) || node->op == "Const") {
        if (!gates.insert(node).second) continue;
      } else if (const auto [owner, is_new] = owners_.emplace(node, unit); !is_new) {
        units_[Leader(unit)].leader = Leader(owner->second);
        continue;
      }
      if (BackEdgeOf(*node) != nullptr && scopes_.Of(node) == inside) {
        variables_[inside].push_back(node);
      }
      pending.insert(pending.end(), node->inputs().rbegin(), node->inputs().rend());
    }
  }

  void JoinBySelector() {
    absl::flat_hash_map<std::pair<const Value*, int64_t>, size_t> firsts;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      const Scope* inside = units_[unit].inside;
      if (inside == nullptr || inside->is_loop()) continue;
      const size_t first =
          firsts.emplace(std::pair(inside->selector, inside->ways), unit).first->second;
      units_[Leader(unit)].leader = Leader(first);
    }
  }

  // Returns null on success, or a node in or after a cycle.
  const Node* SetLevels() {
    std::vector<std::vector<size_t>> users(units_.size());
    std::vector<size_t> waiting(units_.size(), 0);
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      for (const size_t need : units_[unit].needs) {
        users[Leader(need)].push_back(Leader(unit));
        ++waiting[Leader(unit)];
      }
    }
    std::vector<size_t> ready;
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      if (waiting[unit] == 0) ready.push_back(unit);
    }
    for (size_t i = 0; i < ready.size(); ++i) {
      const Unit& done = units_[ready[i]];
      for (const size_t user : users[ready[i]]) {
        units_[user].level = std::max(units_[user].level, done.level + (done.inside != nullptr));
        if (--waiting[user] == 0) ready.push_back(user);
      }
    }
    const auto stuck = std::ranges::find_if(waiting, [](size_t count) { return count > 0; });
    return stuck != waiting.end() ? units_[stuck - waiting.begin()].node : nullptr;
  }

  const StepOrderer& orderer_;
  const Scopes& scopes_;
  const Scope* scope_;
  std::vector<Unit> units_;
  absl::flat_hash_map<const Node*, size_t> places_;
  // For each node inside a branch or loop, the first unit that needed it.
  absl::flat_hash_map<const Node*, size_t> owners_;
  absl::flat_hash_map<const Scope*, std::vector<const Node*>> variables_;
};

StepOrderer::StepOrderer(const std::vector<Node*>& order, const Scopes& scopes, const ValueSet& cut)
    : scopes_(scopes), cut_(cut) {
  positions_.reserve(order.size());
  for (const Node* node : order) positions_.emplace(node, positions_.size());
}

std::vector<NodeGroup> StepOrderer::Order(const Values& results, const Scope* scope) const {
  return Search(*this, scope).Run(results);
}

}  // namespace tf2onnx
