#pragma once

#include <functional>

#include "normalize/state/freeze_variables.h"
#include "normalize/state/variable_flow.h"

namespace tf2onnx {

// Adds an input and an output for each variable that is state.
// `first_value` gives a variable's value for the first run, or null.
void ExposeState(TensorFlowModel& model, const VariableFlow& flow, ExposedState exposed,
                 const std::function<Value*(Node&)>& first_value, Interface& interface);

}  // namespace tf2onnx
