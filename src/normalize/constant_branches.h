#pragma once

#include "loader/function_library.h"
#include "normalize/interface.h"

namespace tf2onnx {

// Leaves only the branch taken of each conditional whose predicate is known, as a training switch
// is after --constant. Covers both Switch/Merge and If.
void TakeConstantBranches(Graph& graph, FunctionLibrary& functions, Interface& interface);

}  // namespace tf2onnx
