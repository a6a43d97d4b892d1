#pragma once

#include "base/log.h"
#include "ir/interface.h"

// What a run leaves for the next one, as an input NAME and an output NAME_next.
namespace tf2onnx {

// Which of the variables that a run changes become an extra input and output.
enum class ExposedState {
  // Those whose value from an earlier run reaches an output.
  kNeeded,
  // Also those that no output depends on, and those without a stored value: --expose-state.
  kAll,
  // Every run starts from the stored values: --reset-state.
  kNone,
};

// Fails if both flags are given.
ExposedState ChooseExposedState(bool expose_state, bool reset_state);

// The node that makes `now` must have the value for the first run as its one input, if there is
// such a value. No walk follows that edge, as `now` is a model input. Returns the output's port.
Port& AddStatePorts(Interface& interface, std::string name, Value* now, Value* next);

// Tells the user how to feed the state, if there is any.
void ExplainState(const Interface& interface, const Log& log);

// The value to feed to a state input on the first run; null if the model stores none.
Value* FirstValueOf(const Port& state);

}  // namespace tf2onnx
