#pragma once

#include "base/log.h"
#include "loader/source_model.h"
#include "normalize/interface.h"

namespace tf2onnx {

// Makes constants of the variables that the outputs need, and plain data flow of the writes that a
// read in the same run sees. A variable without a value gets a defect that says why. What a run
// leaves for the next one is dropped, or with `expose_state` becomes an extra input and output.
void FreezeVariables(SourceModel& model, const VariableKeys& keys, Interface& interface,
                     bool expose_state, const Log& log);

}  // namespace tf2onnx
