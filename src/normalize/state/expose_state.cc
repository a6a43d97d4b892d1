#include "normalize/state/expose_state.h"

#include <algorithm>

#include "normalize/calls/inline_calls.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

using States = std::vector<const VariableFlow::Variable*>;

// A variable is state if a run writes it and its earlier value matters. One that is always set
// before it is read carries nothing to the next run.
bool IsState(const VariableFlow::Variable& variable, const ValueSet& needed, ExposedState exposed) {
  const auto is_needed = [&](const Value* value) { return needed.contains(value); };
  if (variable.values.size() == 1) return false;
  if (is_needed(variable.values[0])) return true;
  if (exposed == ExposedState::kNeeded) return false;
  // Even --expose-state leaves out the seed of a dropout that was removed.
  const auto is_random = [](const Node* node) { return IsRandomSource(*node); };
  return std::ranges::none_of(variable.values, is_needed) &&
         !(IsInteger(variable.values[0]->dtype()) &&
           std::ranges::any_of(Downstream({variable.values[0]}), is_random));
}

States FindStates(const VariableFlow& flow, const Interface& interface, ExposedState exposed) {
  States states;
  // Repeat, since one state's next value may depend on another variable, which is then state too.
  for (size_t known = -1; known != states.size();) {
    known = states.size();
    Interface with_states = interface;
    for (const VariableFlow::Variable* state : states)
      with_states.outputs.push_back({{}, state->values.back()});
    const ValueSet needed = with_states.NeededValues();
    for (const VariableFlow::Variable& variable : flow.variables) {
      if (IsState(variable, needed, exposed) && std::ranges::count(states, &variable) == 0)
        states.push_back(&variable);
    }
  }
  return states;
}

// Fails if a state's next value needs an unsupported write. If the outputs need one too, that is
// reported later instead.
void RequireNextValues(const States& states, const VariableFlow& flow, const Interface& interface,
                       const std::string& path) {
  const auto is_lost = [&](const Node* node) { return flow.lost_writes.contains(node); };
  if (flow.lost_writes.empty() || std::ranges::any_of(interface.NeededNodes(), is_lost)) return;
  for (const VariableFlow::Variable* state : states) {
    const auto lost = std::ranges::find_if(state->values, is_lost, &Value::producer);
    if (lost == state->values.end()) continue;
    const Node* write = (*lost)->producer();
    if (std::ranges::count(
            Upstream({state->values.back()->producer()}, Edges::kData, interface.Cut()), write) ==
        0)
      continue;
    FailUnsupported(path, " keeps state in the variable ", state->accesses.variable->name,
                    ", and its write by ", flow.lost_writes.at(write), " can't be made an output; ",
                    "with --reset-state, every run starts from the stored value");
  }
}

Node* LastWriteOf(const VariableFlow::Variable& variable) {
  return variable.history.changes.back().write;
}

// `calls` include the outermost one around the last write, if any.
void AddPorts(const VariableFlow::Variable& state, const std::vector<Node*>& calls,
              Interface& interface) {
  Port& next = AddStatePorts(interface, state.accesses.variable->name, state.values.front(),
                             state.values.back());
  next.last_write = LastWriteOf(state)->name;
  for (const Node* call : calls) {
    if (next.last_write.starts_with(call->name + "/")) next.writing_call = call->name;
  }
}

}  // namespace

void ExposeState(TensorFlowModel& model, const VariableFlow& flow, ExposedState exposed,
                 const std::function<Value*(Node&)>& first_value, Interface& interface) {
  if (exposed == ExposedState::kNone) return;
  std::vector<Node*> last_writes;
  for (const VariableFlow::Variable& variable : flow.variables) {
    if (!variable.accesses.writes.empty()) last_writes.push_back(LastWriteOf(variable));
  }
  if (last_writes.empty()) return;
  const States states = FindStates(flow, interface, exposed);
  RequireNextValues(states, flow, interface, model.path);
  const std::vector<Node*> calls = CallsAround(*model.graph, last_writes);
  for (const VariableFlow::Variable* state : states) {
    Node& variable = *state->accesses.variable;
    Value* first = first_value(variable);
    if (first == nullptr && exposed == ExposedState::kNeeded) continue;
    variable.defect.reset();
    variable.SetInputs(first != nullptr ? Values{first} : Values{});
    AddPorts(*state, calls, interface);
  }
}

}  // namespace tf2onnx
