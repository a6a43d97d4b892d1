#include "normalize/state/variable_keys.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "base/text.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "normalize/state/variable_accesses.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

std::optional<std::string> StringAt(const Value* value, int64_t index) {
  const Tensor* tensor = value != nullptr ? Above(value, {"Identity"})->constant() : nullptr;
  if (tensor == nullptr || index >= std::ssize(tensor->strings())) return std::nullopt;
  return tensor->strings()[index];
}

bool IsPlainAssign(const Node& node) {
  return IsOneOf(node.op, {"Assign", "AssignVariableOp"}) && node.inputs().size() == 2;
}

// Each pair is a variable's name and the entry that a restore op assigns to it.
std::vector<std::pair<std::string, StoredAs>> Restores(const std::vector<Node*>& nodes) {
  std::vector<std::pair<std::string, StoredAs>> restores;
  for (const Node* node : nodes) {
    if (!IsPlainAssign(*node)) continue;
    const Node* variable = VariableBehind(node->input(0));
    const std::optional<StoredAs> stored = RestoredFrom(node->input(1));
    if (variable != nullptr && stored) restores.emplace_back(variable->name, *stored);
  }
  return restores;
}

// Tells a Saver's restore from a warm start, which reads a path that no Save op writes to.
bool BelongsToSaver(const Node& assign, absl::flat_hash_map<const Value*, bool>& known) {
  const Node& restore = *Above(assign.input(1), {"Identity", "Reshape", "Cast"})->producer();
  if (!restore.op.starts_with("Restore") || restore.inputs().empty()) return false;
  const auto [entry, is_new] = known.emplace(restore.input(0), false);
  if (is_new) {
    entry->second = std::ranges::any_of(Downstream({restore.input(0)}), [](const Node* node) {
      return node->op.starts_with("Save");
    });
  }
  return entry->second;
}

// For a model that names no Saver: uses the keys of any Saver in the graph that the checkpoint has,
// and otherwise the variable's own name.
void Guess(TensorFlowModel& model, VariableKeys& keys, const Log& log) {
  std::vector<Node*> assigns;
  absl::flat_hash_map<const Value*, bool> saver_paths;
  for (Node& node : model.graph->nodes()) {
    if (IsPlainAssign(node) && BelongsToSaver(node, saver_paths)) assigns.push_back(&node);
  }
  std::set<std::string> disputed;
  for (const auto& [variable, stored] : Restores(assigns)) {
    if (!model.checkpoint || !model.checkpoint->TypeOf(stored.key)) continue;
    StoredAs& chosen = keys.emplace(variable, stored).first->second;
    if (chosen.key != stored.key) disputed.insert(variable);
    if (stored.key == variable) chosen = stored;
  }
  // If Savers disagree, the variable's own name wins, as TensorFlow's default Saver uses that.
  for (Node& node : model.graph->nodes()) {
    if (!disputed.contains(node.name) || keys.at(node.name).key == node.name) continue;
    disputed.erase(node.name);
    node.defect = Error(ErrorKind::kInvalidInput,
                        "the graph's Savers restore them from different keys; convert the "
                        "checkpoint's .meta file, which names the Saver that wrote it");
  }
  if (!disputed.empty()) {
    log.Warn("the graph's Savers restore ", ListOf({disputed.begin(), disputed.end()}, 3),
             " from different keys; using their own names. To let the checkpoint's Saver decide, ",
             "convert its .meta file");
  }
  keys.insert(model.partition_keys.begin(), model.partition_keys.end());
  std::set<std::string> taken;
  for (const auto& [variable, stored] : keys) taken.insert(stored.key);
  for (const Node& node : model.graph->nodes()) {
    if (IsVariable(node) && !taken.contains(node.name))
      keys.emplace(node.name, StoredAs{node.name, ""});
  }
}

}  // namespace

std::optional<StoredAs> RestoredFrom(const Value* value) {
  value = Above(value, {"Identity", "Reshape", "Cast"});
  const Node& restore = *value->producer();
  if (!IsOneOf(restore.op, {"RestoreV2", "RestoreSlice", "Restore"})) return std::nullopt;
  const std::optional<std::string> key = StringAt(restore.optional_input(1), value->index());
  if (!key) return std::nullopt;
  return StoredAs{*key, StringAt(restore.optional_input(2), value->index()).value_or("")};
}

std::vector<Node*> NodesRunBy(Graph& graph, const std::string& name) {
  std::vector<Node*> roots;
  for (Node& node : graph.nodes()) {
    if (node.name == name && !name.empty()) roots.push_back(&node);
  }
  return Upstream(roots, Edges::kDataAndControl);
}

VariableKeys BindVariables(TensorFlowModel& model, const Log& log) {
  VariableKeys keys = model.object_keys;
  const std::vector<Node*> restoring = NodesRunBy(*model.graph, model.restore_op);
  if (restoring.empty() && keys.empty()) Guess(model, keys, log);
  for (const auto& [variable, stored] : Restores(restoring)) keys.emplace(variable, stored);
  for (const Node* node : NodesRunBy(*model.graph, model.init_op)) {
    const Node* variable =
        IsVariableWrite(*node) && !node->defect ? VariableBehind(node->input(0)) : nullptr;
    if (variable != nullptr) keys[variable->name].init_writes.push_back(node);
  }
  return keys;
}

}  // namespace tf2onnx
