#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// For a node that resizes its first input to its second: the float32 position in the input of each
// of the result's rows (axis 1) or columns (axis 2).
Value* ResizeCentres(NodeContext& node, int64_t axis);

}  // namespace tf2onnx
