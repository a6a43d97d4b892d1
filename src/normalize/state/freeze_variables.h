#pragma once

#include "base/log.h"
#include "ir/interface.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// Which of the variables that a run changes become an extra input and output.
enum class ExposedState {
  // Those whose value from an earlier run reaches an output.
  kNeeded,
  // Also those that a run only leaves behind, and those without a stored value: --expose-state.
  kAll,
  // Every run starts from the stored values: --reset-state.
  kNone,
};

// Fails if both flags are given.
ExposedState ChooseExposedState(bool expose_state, bool reset_state);

// Makes constants of the variables that the outputs need, and plain data flow of the writes that a
// read in the same run sees. A variable without a value gets a defect that says why. Fails where
// state is to be exposed and can't be.
void FreezeVariables(TensorFlowModel& model, const VariableKeys& keys, Interface& interface,
                     ExposedState exposed, const Log& log);

// What the first run is to be fed for an input of state. Null where the model stores no value.
Value* FirstValueOf(const Port& state);

}  // namespace tf2onnx
