#pragma once

#include "ir/interface.h"

namespace tf2onnx {

// Leaves only the branch taken of each conditional whose predicate is known, as a training switch
// is after --constant.
void TakeConstantBranches(Graph& graph, Interface& interface);

}  // namespace tf2onnx
