#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// Works for an unknown rank too.
Value* SumOfLastAxis(NodeContext& node, Value* x);

}  // namespace tf2onnx
