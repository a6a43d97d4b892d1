#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// Slices `x` by the bounds (inputs 1 to 3) and masks of a node of the StridedSlice family.
Value* StridedSliceOf(NodeContext& node, Value* x);

}  // namespace tf2onnx
