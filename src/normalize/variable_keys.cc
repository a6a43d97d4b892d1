#include "normalize/variable_keys.h"

#include <algorithm>
#include <set>

#include "ir/match.h"
#include "ir/traversal.h"
#include "normalize/op_roles.h"

namespace tf2onnx {
namespace {

// Follows first inputs. The bound ends a cycle.
const Value* Above(const Value* value, std::initializer_list<std::string_view> ops) {
  constexpr int kLongestChain = 1000;
  for (int step = 0; step < kLongestChain; ++step) {
    const Node& node = *value->producer();
    if (!IsOneOf(node.op, ops) || node.inputs().empty()) break;
    value = node.input(0);
  }
  return value;
}

std::optional<std::string> StringAt(const Value* value, int64_t index) {
  const Tensor* tensor = value != nullptr ? Above(value, {"Identity"})->constant() : nullptr;
  if (tensor == nullptr || index >= std::ssize(tensor->strings())) return std::nullopt;
  return tensor->strings()[index];
}

std::optional<StoredAs> RestoredFrom(const Value* value) {
  value = Above(value, {"Identity", "Reshape", "Cast"});
  const Node& restore = *value->producer();
  if (!IsOneOf(restore.op, {"RestoreV2", "RestoreSlice", "Restore"})) return std::nullopt;
  const std::optional<std::string> key = StringAt(restore.optional_input(1), value->index());
  if (!key) return std::nullopt;
  return StoredAs{*key, StringAt(restore.optional_input(2), value->index()).value_or("")};
}

// Each pair is a variable's name and the entry that a restore op assigns to it.
std::vector<std::pair<std::string, StoredAs>> Restores(const std::vector<Node*>& nodes) {
  std::vector<std::pair<std::string, StoredAs>> restores;
  for (const Node* node : nodes) {
    if (!IsOneOf(node->op, {"Assign", "AssignVariableOp"}) || node->inputs().size() != 2) continue;
    const Node* variable = VariableBehind(node->input(0));
    const std::optional<StoredAs> stored = RestoredFrom(node->input(1));
    if (variable != nullptr && stored) restores.emplace_back(variable->name, *stored);
  }
  return restores;
}

// Without a named Saver, the first restore op whose entry exists counts, and then the name.
void Guess(SourceModel& model, VariableKeys& keys) {
  std::vector<Node*> nodes;
  for (Node& node : model.graph->nodes()) nodes.push_back(&node);
  for (const auto& [variable, stored] : Restores(nodes)) {
    if (model.checkpoint && model.checkpoint->TypeOf(stored.key)) keys.emplace(variable, stored);
  }
  keys.insert(model.partition_keys.begin(), model.partition_keys.end());
  std::set<std::string> taken;
  for (const auto& [variable, stored] : keys) taken.insert(stored.key);
  for (const Node* node : nodes) {
    if (IsVariable(*node) && !taken.contains(node->name))
      keys.emplace(node->name, StoredAs{node->name, ""});
  }
}

}  // namespace

VariableKeys BindVariables(SourceModel& model) {
  VariableKeys keys = model.object_keys;
  // An inlined call leaves several nodes of its name.
  std::vector<Node*> roots;
  for (Node& node : model.graph->nodes()) {
    if (node.name == model.restore_op && !node.name.empty()) roots.push_back(&node);
  }
  if (roots.empty()) {
    if (model.object_keys.empty()) Guess(model, keys);
    return keys;
  }
  for (const auto& [variable, stored] : Restores(Upstream(roots, Edges::kDataAndControl))) {
    keys.emplace(variable, stored);
  }
  return keys;
}

Type VariableType(const Node& variable) {
  const auto* dtype = variable.attributes.GetIf<DType>("dtype");
  const auto* declared = variable.attributes.GetIf<Shape>("shape");
  Type type = {dtype != nullptr ? *dtype : DType::kUnknown,
               declared != nullptr ? *declared : Shape()};
  // The oldest op can't tell a scalar from an unknown shape.
  if (variable.op == "Variable" && type.shape && type.shape->empty()) type.shape.reset();
  return type;
}

Node* VariableBehind(const Value* value) {
  Node* node = Above(value, {"Identity", "RefIdentity", "ReadVariableOp", "Switch", "RefSwitch",
                             "Enter", "RefEnter"})
                   ->producer();
  return IsVariable(*node) ? node : nullptr;
}

}  // namespace tf2onnx
