#include "normalize/state/freeze_variables.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/text.h"
#include "ir/match.h"
#include "ir/printer.h"
#include "loader/tensorflow/tensor_slices.h"
#include "normalize/state/expose_state.h"
#include "normalize/state/variable_accesses.h"
#include "normalize/state/variable_flow.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/scopes.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

Tensor StoredValue(TensorFlowModel& model, const VariableKeys& keys, const Node& variable) {
  if (model.checkpoint_problem)
    Fail(model.checkpoint_problem->kind(), model.checkpoint_problem->what());
  if (!model.checkpoint) {
    FailInvalid(
        "the graph is not frozen; give the checkpoint that holds the values with --checkpoint");
  }
  const auto bound = keys.find(variable.name);
  if (bound == keys.end() || !model.checkpoint->TypeOf(bound->second.key)) {
    FailInvalid("not stored in ", model.checkpoint_prefix, "; choose --outputs that don't need ",
                "them (metrics do), or the checkpoint that belongs to this graph");
  }
  const std::string& key = bound->second.key;
  if (!bound->second.init_writes.empty()) FailInvalid("the SavedModel's init op changes them");
  Tensor value = TakeSlice(model.checkpoint->Read(key), bound->second.slice);
  const Type type = VariableType(variable);
  if (value.dtype() != type.dtype || !Compatible(value.type().shape, type.shape)) {
    FailInvalid("the graph has ", ToString(type), ", but ", model.checkpoint_prefix, " has ",
                ToString(value.type()), " under '", key, "'; do the two belong together?");
  }
  return value;
}

// The value that a SavedModel's init op gives the variable, in place of the stored one.
Value* ValueFromInitOp(const std::vector<const Node*>& writes) {
  const auto varies = [](const Node* node) {
    return IsVariable(*node) || IsInputSource(*node) || IsRandomSource(*node);
  };
  if (writes.size() > 1 || !IsOneOf(writes[0]->op, {"Assign", "AssignVariableOp"}) ||
      std::ranges::any_of(Upstream({writes[0]->input(1)->producer()}, Edges::kData), varies)) {
    FailInvalid(
        "the SavedModel's init op changes them, and not to a constant; export it with a main_op "
        "that does not");
  }
  return writes[0]->input(1);
}

// Once variables are data flow, a control edge matters only inside a branch or loop, or after a
// variable that was not frozen. Other edges would keep asserts and dropped writes alive.
void DropIdleControlEdges(const std::vector<Node*>& order, const ValueSet& cut) {
  if (std::ranges::all_of(order, [](const Node* node) { return node->control_inputs.empty(); }))
    return;
  NodeSet below_state;
  const auto is_below_state = [&](const Node* node) { return below_state.contains(node); };
  // Repeat until nothing changes, because a loop's body is sorted after its exits.
  for (size_t known = -1; known != below_state.size();) {
    known = below_state.size();
    for (const Node* node : order) {
      if ((std::ranges::count(node->inputs(), DType::kResource, &Value::dtype) > 0 &&
           !IsBatchSource(*node)) ||
          std::ranges::any_of(node->control_inputs, is_below_state) ||
          std::ranges::any_of(Producers(node->inputs()), is_below_state)) {
        below_state.insert(node);
      }
    }
  }
  const Scopes scopes(order, cut);
  for (Node* node : order) {
    std::erase_if(node->control_inputs, [&](const Node* before) {
      return scopes.Of(before) == nullptr && !is_below_state(before);
    });
  }
}

// Nodes with the same shared_name are one variable. We track each node separately, so a write
// through one would be invisible to the other.
void RefuseSharedWrites(const std::list<VariableAccesses>& variables) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const auto text = [](const Node& node, const char* name) {
    const auto* value = node.attributes.GetIf<std::string>(name);
    return value != nullptr ? *value : "";
  };
  absl::flat_hash_map<std::pair<std::string, std::string>, const VariableAccesses*> by_name;
  for (const VariableAccesses& each : variables) {
    const std::string name = text(*each.variable, "shared_name");
    if (name.empty() || name == kAnonymous) continue;
    const VariableAccesses* first =
        by_name.emplace(std::pair(text(*each.variable, "container"), name), &each).first->second;
    if (first == &each || (first->writes.empty() && each.writes.empty())) continue;
    FailUnsupported("the nodes ", first->variable->name, " and ", each.variable->name,
                    " are one variable by their shared_name, and a run changes it; export the ",
                    "model with one node for that variable");
  }
}

class Freezer {
 public:
  Freezer(TensorFlowModel& model, const VariableKeys& keys, Interface& interface)
      : model_(model), graph_(*model.graph), keys_(keys), interface_(interface) {}

  void Run(ExposedState exposed, const Log& log) {
    const std::vector<Node*> order = interface_.NeededNodes(Edges::kDataAndControl);
    std::list<VariableAccesses> found = FindVariableAccesses(order, interface_.Cut());
    interface_.ends_inside_call = !std::exchange(interface_.calls, {}).empty();
    RefuseSharedWrites(found);
    const VariableFlow flow = Follow(std::move(found), order);
    const auto first_value = [this](Node& variable) { return FirstValue(variable); };
    ExposeState(model_, flow, exposed, first_value, interface_);
    ExplainState(interface_, log);
    DropIdleControlEdges(interface_.NeededNodes(Edges::kDataAndControl), interface_.Cut());
    const std::vector<Node*> needed_order = interface_.NeededNodes(Edges::kDataAndControl);
    const NodeSet needed(needed_order.begin(), needed_order.end());
    for (const VariableFlow::Variable& variable : flow.variables) {
      if (needed.contains(variable.accesses.variable)) Freeze(*variable.accesses.variable);
    }
  }

 private:
  VariableFlow Follow(std::list<VariableAccesses> found, const std::vector<Node*>& order) {
    NodeSet written;
    for (const VariableAccesses& accesses : found) {
      if (!accesses.writes.empty()) written.insert(accesses.variable);
    }
    std::optional<ScopeGates> gates;
    std::optional<Historian> historian;
    if (!written.empty()) {
      gates.emplace(graph_, order, interface_.Cut());
      historian.emplace(order, interface_.Cut(), *gates, std::move(written));
    }
    std::vector<VariableFlow::Variable> followed;
    for (VariableAccesses& accesses : found) {
      try {
        if (accesses.opaque_user != nullptr)
          FailUnsupported("variables that ", accesses.opaque_user->op, " uses are not supported");
        VariableHistory history;
        if (!accesses.writes.empty()) history = historian->HistoryOf(accesses);
        followed.push_back({std::move(accesses), std::move(history)});
      } catch (const Error& error) {
        KeepAsVariable(*accesses.variable, error);
      }
    }
    return TurnIntoDataFlow(graph_, gates ? &*gates : nullptr, std::move(followed), order);
  }

  std::optional<Tensor> Load(Node& variable) {
    try {
      return StoredValue(model_, keys_, variable);
    } catch (const Error& error) {
      variable.defect = error;
      return std::nullopt;
    }
  }

  Value* InitOpValue(const Node& variable) const {
    const auto bound = keys_.find(variable.name);
    if (bound == keys_.end() || bound->second.init_writes.empty()) return nullptr;
    return ValueFromInitOp(bound->second.init_writes);
  }

  void Freeze(Node& variable) {
    try {
      if (Value* value = InitOpValue(variable)) {
        TurnIntoIdentity(variable, value);
      } else {
        TurnIntoConst(variable, StoredValue(model_, keys_, variable));
      }
    } catch (const Error& error) {
      variable.defect = error;
    }
  }

  // For a variable whose uses can't be followed. The graph sets it at the start of each run, so
  // `freeze` gives a graph that TensorFlow runs. `convert` refuses it.
  void KeepAsVariable(Node& variable, const Error& reason) {
    const std::optional<Tensor> value = Load(variable);
    if (!value) return;
    variable.defect = reason;
    if (variable.op != "VarHandleOp") return;
    // Variables without a shared name would all be one.
    variable.attributes.Set("shared_name", variable.name);
    Value* ready = AddTypedOp(graph_, "Identity", variable.name + "/ready", {}, DType::kResource);
    variable.output()->ReplaceUsesWith(ready);
    ready->producer()->SetInputs({variable.output()});
    Node* assign =
        graph_.AddNode("AssignVariableOp", variable.name + "/set",
                       {variable.output(), AddConst(graph_, variable.name + "/value", *value)});
    assign->attributes.Set("dtype", value->dtype());
    ready->producer()->control_inputs = {assign};
  }

  // If the variable has no value, gives it a defect and returns null.
  Value* FirstValue(Node& variable) {
    try {
      if (Value* value = InitOpValue(variable)) return value;
      return AddConst(graph_, variable.name + "/first_value", StoredValue(model_, keys_, variable));
    } catch (const Error& error) {
      variable.defect = error;
      return nullptr;
    }
  }

  TensorFlowModel& model_;
  Graph& graph_;
  const VariableKeys& keys_;
  Interface& interface_;
};

}  // namespace

void FreezeVariables(TensorFlowModel& model, const VariableKeys& keys, Interface& interface,
                     ExposedState exposed, const Log& log) {
  const auto has_to_do_with_state = [](const Node& node) {
    return IsVariable(node) || IsVariableRead(node) || !node.control_inputs.empty();
  };
  if (std::ranges::any_of(model.graph->nodes(), has_to_do_with_state))
    Freezer(model, keys, interface).Run(exposed, log);
}

}  // namespace tf2onnx
