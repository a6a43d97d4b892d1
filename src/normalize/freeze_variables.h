#pragma once

#include "base/log.h"
#include "loader/source_model.h"
#include "normalize/interface.h"

namespace tf2onnx {

struct FreezeRequest {
  // Turns what a run leaves for the next one into an extra input and output, instead of dropping
  // it.
  bool expose_state = false;
  // Which nodes count as needing a variable's stored value.
  Edges edges = Edges::kData;
};

// Makes constants of the variables that the outputs need, and plain data flow of the writes that a
// read in the same run sees. A variable without a value gets a defect that says why.
void FreezeVariables(SourceModel& model, const VariableKeys& keys, Interface& interface,
                     const FreezeRequest& request, const Log& log);

}  // namespace tf2onnx
