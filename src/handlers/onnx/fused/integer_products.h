#pragma once

#include "handlers/registry.h"

namespace tf2onnx {

// (left - left_zero) @ (right - right_zero), as float32. A zero point may be null, or a vector for
// the rows on the left or for the columns on the right.
Value* ProductOfLevels(const NodeContext& node, Value* left, Value* left_zero, Value* right,
                       Value* right_zero);

}  // namespace tf2onnx
