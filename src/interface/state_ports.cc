#include "interface/state_ports.h"

#include "base/text.h"

namespace tf2onnx {

ExposedState ChooseExposedState(bool expose_state, bool reset_state) {
  if (expose_state && reset_state) FailUsage("--expose-state and --reset-state exclude each other");
  if (expose_state) return ExposedState::kAll;
  return reset_state ? ExposedState::kNone : ExposedState::kNeeded;
}

Value* FirstValueOf(const Port& state) {
  const Node& variable = *state.value->producer();
  return variable.inputs().empty() ? nullptr : variable.input(0);
}

Port& AddStatePorts(Interface& interface, std::string name, Value* now, Value* next) {
  while (interface.HasPortNamed(name) || interface.HasPortNamed(name + "_next")) name += "_state";
  interface.inputs.push_back({{name, {}}, now, name});
  interface.outputs.push_back({{name + "_next", {}}, next, name + "_next"});
  interface.inputs.back().is_state = interface.outputs.back().is_state = true;
  return interface.outputs.back();
}

void ExplainState(const Interface& interface, const Log& log) {
  std::vector<std::string> names;
  for (const StatePorts& state : interface.State())
    names.push_back(interface.inputs[state.input].spec.name);
  if (names.empty()) return;
  log.Notice("the model keeps state in ", ListOf(names), ": feed each output NAME_next to the ",
             "input NAME of the next run. With --reset-state, every run starts afresh");
}

}  // namespace tf2onnx
