#pragma once

#include "ir/graph.h"
#include "loader/tensorflow/function_library.h"

namespace tf2onnx {

// Some XLA ops apply a function to scalars, such as a reducer. This gives such a node the
// function's body as a region, without calls, in the attribute that ComputationAttribute() names.
void AttachComputations(Graph& graph, FunctionLibrary& functions);

}  // namespace tf2onnx
