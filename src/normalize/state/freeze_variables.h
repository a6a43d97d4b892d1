#pragma once

#include "base/log.h"
#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"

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

// Turns the variables that the outputs need into constants, and their writes into data flow. A
// variable without a value gets a defect. Fails if state has to be exposed and can't be.
void FreezeVariables(TensorFlowModel& model, const VariableKeys& keys, Interface& interface,
                     ExposedState exposed, const Log& log);

// Passes the keys and values of its table to each lookup that the outputs need. They come from the
// table's initializer, its vocabulary file or the checkpoint, so this looks at the whole graph. A
// lookup whose table has no known contents gets a defect.
void FreezeTables(TensorFlowModel& model, const Interface& interface);

// The value to feed to a state input on the first run; null if the model stores none.
Value* FirstValueOf(const Port& state);

}  // namespace tf2onnx
