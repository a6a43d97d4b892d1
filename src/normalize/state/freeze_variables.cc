#include "normalize/state/freeze_variables.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/text.h"
#include "ir/match.h"
#include "ir/printer.h"
#include "loader/tensorflow/tensor_slices.h"
#include "normalize/calls/inline_calls.h"
#include "normalize/state/variable_accesses.h"
#include "normalize/state/variable_keys.h"
#include "normalize/state/variable_flow.h"
#include "tf_ops/flow_ops.h"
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

// With state resolved, a control edge matters only inside branches and loops, and below a variable
// that is kept. The others would keep checks and dropped writes alive, and whatever those need.
void DropIdleControlEdges(const std::vector<Node*>& order, const ValueSet& cut) {
  if (std::ranges::all_of(order, [](const Node* node) { return node->control_inputs.empty(); }))
    return;
  NodeSet below_state;
  const auto is_below_state = [&](const Node* node) { return below_state.contains(node); };
  // A loop's body comes last in the order, so what it does reaches its exits in a later round.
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

// Nodes with one shared name are one variable, so a write through one would be missed by the other.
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
  Freezer(TensorFlowModel& model, const VariableKeys& keys, Interface& interface,
          ExposedState exposed, const Log& log)
      : model_(model),
        graph_(*model.graph),
        keys_(keys),
        interface_(interface),
        exposed_(exposed),
        log_(log) {}

  void Run() {
    const std::vector<Node*> order = interface_.NeededNodes(Edges::kDataAndControl);
    std::list<VariableAccesses> found = FindVariableAccesses(order, interface_.Cut());
    interface_.ends_inside_call = !std::exchange(interface_.calls, {}).empty();
    RefuseSharedWrites(found);
    for (VariableAccesses& accesses : found) {
      if (accesses.opaque_user != nullptr) {
        KeepAsVariable(accesses);
      } else {
        variables_.push_back({std::move(accesses), {}});
      }
    }
    // One write's operand may be a read of another variable, so all reads are wired first.
    for (Variable& variable : variables_) WireReads(variable);
    for (Variable& variable : variables_) WireWrites(variable);
    std::ranges::for_each(variables_, RemoveWrites);
    for (Node* node : order) {
      if (IsVariableRead(*node) && !node->defect && node->input(0)->dtype() != DType::kResource) {
        TurnIntoPlainRead(graph_, *node);
      }
    }
    ExposeState();
    DropIdleControlEdges(interface_.NeededNodes(Edges::kDataAndControl), interface_.Cut());
    const std::vector<Node*> needed_order = interface_.NeededNodes(Edges::kDataAndControl);
    const NodeSet needed(needed_order.begin(), needed_order.end());
    for (const Variable& variable : variables_) {
      Node& node = *variable.accesses.variable;
      if (!needed.contains(&node)) continue;
      Freeze(node);
    }
  }

 private:
  struct Variable {
    VariableAccesses accesses;
    // Before the run, and after each write.
    Values values;
  };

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

  // The graph then sets the variable itself at the start of each run. TensorFlow can run that as
  // a frozen graph, though no handler converts it.
  void KeepAsVariable(const VariableAccesses& accesses) {
    Node& variable = *accesses.variable;
    const std::optional<Tensor> value = Load(variable);
    if (!value) return;
    const Node& user = *accesses.opaque_user;
    variable.defect = Error(
        ErrorKind::kUnsupported,
        IsVariableWrite(user)
            ? absl::StrCat(user.name, " changes it in a loop or a branch, which is not supported")
            : absl::StrCat("variables that ", user.op, " uses are not supported"));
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

  void WireReads(Variable& variable) {
    const VariableAccesses& accesses = variable.accesses;
    Value* initial = accesses.variable->output();
    initial->type = VariableType(*accesses.variable);
    for (Node* alias : accesses.aliases) {
      if (!IsGate(*alias)) TurnIntoIdentity(*alias, alias->input(0));
      alias->attributes.Set("T", initial->dtype());
      for (Value* output : alias->outputs()) output->type.dtype = initial->dtype();
    }
    variable.values = {initial};
    for (const VariableAccesses::Write& write : accesses.writes) {
      variable.values.push_back(
          AddTypedOp(graph_, "Identity", write.node->name + "/new_value", {}, initial->dtype()));
    }
    for (const auto& [use, sees, gate] : accesses.reads) {
      if (sees >= 0 && gate == nullptr) use.node->SetInput(use.index, variable.values[sees + 1]);
    }
  }

  void WireWrites(const Variable& variable) {
    for (size_t i = 0; i < variable.accesses.writes.size(); ++i) {
      const auto [write, is_guarded] = variable.accesses.writes[i];
      Node& result = *variable.values[i + 1]->producer();
      Value* after = is_guarded ? nullptr : ValueAfterWrite(graph_, *write, variable.values[i]);
      result.SetInputs({after != nullptr ? after : variable.values[i]});
      if (after != nullptr) continue;
      lost_writes_[&result] = absl::StrCat(
          write->name, is_guarded ? " in a branch" : absl::StrCat(" (", write->op, ")"));
      result.op = write->op;
      result.defect = Error(ErrorKind::kUnsupported,
                            absl::StrCat("this kind of write to the variable ",
                                         variable.accesses.variable->name, " is not supported"));
    }
  }

  // A write that has an output gives the variable's new value; only these give the old one.
  static void RemoveWrites(const Variable& variable) {
    for (size_t i = 0; i < variable.accesses.writes.size(); ++i) {
      Node& write = *variable.accesses.writes[i].node;
      if (write.output_count() == 0) {
        TurnIntoNoOp(write);
      } else {
        const bool gives_old = write.op.ends_with("CountUpTo") || write.op == "RngReadAndSkip";
        TurnIntoIdentity(write, variable.values[gives_old ? i : i + 1]);
      }
    }
  }

  // A variable that each run sets before it reads it carries nothing to the next.
  bool IsState(const Variable& variable, const ValueSet& needed) const {
    const auto is_needed = [&](const Value* value) { return needed.contains(value); };
    if (variable.values.size() == 1) return false;
    if (is_needed(variable.values[0])) return true;
    if (exposed_ == ExposedState::kNeeded) return false;
    // The seed of a dropout that was removed is of no interest to anyone.
    const auto is_random = [](const Node* node) { return IsRandomSource(*node); };
    return std::ranges::none_of(variable.values, is_needed) &&
           !(IsInteger(variable.values[0]->dtype()) &&
             std::ranges::any_of(Downstream({variable.values[0]}), is_random));
  }

  std::vector<const Variable*> FindStates() const {
    std::vector<const Variable*> states;
    // What a state's next value needs can make a state of another variable.
    for (size_t known = -1; known != states.size();) {
      known = states.size();
      Interface with_states = interface_;
      for (const Variable* state : states)
        with_states.outputs.push_back({{}, state->values.back()});
      const ValueSet needed = with_states.NeededValues();
      for (const Variable& variable : variables_) {
        if (IsState(variable, needed) && std::ranges::count(states, &variable) == 0)
          states.push_back(&variable);
      }
    }
    return states;
  }

  // Where the outputs themselves need such a write, that is the fault to report.
  void RequireNextValues(const std::vector<const Variable*>& states) const {
    const auto is_lost = [&](const Node* node) { return lost_writes_.contains(node); };
    if (lost_writes_.empty() || std::ranges::any_of(interface_.NeededNodes(), is_lost)) return;
    for (const Variable* state : states) {
      const auto lost = std::ranges::find_if(state->values, is_lost, &Value::producer);
      if (lost == state->values.end()) continue;
      const Node* write = (*lost)->producer();
      if (std::ranges::count(
              Upstream({state->values.back()->producer()}, Edges::kData, interface_.Cut()),
              write) == 0)
        continue;
      FailUnsupported(model_.path, " keeps state in the variable ", state->accesses.variable->name,
                      ", and its write by ", lost_writes_.at(write), " can't be made an output; ",
                      "with --reset-state, every run starts from the stored value");
    }
  }

  void ExposeState() {
    const auto is_written = [](const Variable& variable) { return variable.values.size() > 1; };
    if (exposed_ == ExposedState::kNone || std::ranges::none_of(variables_, is_written)) return;
    const std::vector<const Variable*> states = FindStates();
    RequireNextValues(states);
    std::vector<std::string> names;
    for (const Variable* state : states) {
      Node& variable = *state->accesses.variable;
      Value* first = FirstValue(variable);
      if (first == nullptr && exposed_ == ExposedState::kNeeded) continue;
      variable.defect.reset();
      // The variable is now an input, so no walk up the graph gets to this edge.
      variable.SetInputs(first != nullptr ? Values{first} : Values{});
      names.push_back(AddPorts(*state));
    }
    if (names.empty()) return;
    log_.Notice("the model keeps state in ", ListOf(names), ": feed each output NAME_next to the ",
                "input NAME of the next run. With --reset-state, every run starts afresh");
  }

  // Returns the input's name.
  std::string AddPorts(const Variable& state) {
    std::string name = state.accesses.variable->name;
    while (interface_.HasPortNamed(name) || interface_.HasPortNamed(name + "_next"))
      name += "_state";
    interface_.inputs.push_back({{name, {}}, state.values.front(), name});
    interface_.outputs.push_back({{name + "_next", {}}, state.values.back(), name + "_next"});
    interface_.inputs.back().is_state = interface_.outputs.back().is_state = true;
    Node* write = state.accesses.writes.back().node;
    interface_.outputs.back().last_write = write->name;
    for (const Node* call : CallsAround(graph_, {write}))
      interface_.outputs.back().writing_call = call->name;
    return name;
  }

  // Null, and a defect, where the variable has none.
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
  ExposedState exposed_;
  const Log& log_;
  std::vector<Variable> variables_;
  // The results of writes that can't be followed, each with words for its write.
  absl::flat_hash_map<const Node*, std::string> lost_writes_;
};

}  // namespace

ExposedState ChooseExposedState(bool expose_state, bool reset_state) {
  if (expose_state && reset_state) FailUsage("--expose-state and --reset-state exclude each other");
  if (expose_state) return ExposedState::kAll;
  return reset_state ? ExposedState::kNone : ExposedState::kNeeded;
}

Value* FirstValueOf(const Port& state) {
  const Node& variable = *state.value->producer();
  return variable.inputs().empty() ? nullptr : variable.input(0);
}

void FreezeVariables(TensorFlowModel& model, const VariableKeys& keys, Interface& interface,
                     ExposedState exposed, const Log& log) {
  const auto has_to_do_with_state = [](const Node& node) {
    return IsVariable(node) || IsVariableRead(node) || !node.control_inputs.empty();
  };
  if (std::ranges::any_of(model.graph->nodes(), has_to_do_with_state))
    Freezer(model, keys, interface, exposed, log).Run();
}

}  // namespace tf2onnx
