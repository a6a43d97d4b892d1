#pragma once

#include "handlers/registry.h"

namespace tf2onnx {

// (left - left_zero) @ (right - right_zero), as float32. A zero point may be null, or a vector for
// the rows on the left or for the columns on the right.
Value* ProductOfLevels(const NodeContext& node, Value* left, Value* left_zero, Value* right,
                       Value* right_zero);

// sums * (first_scale * second_scale) + bias, in float32. The bias may be null.
Value* ScaledSums(Builder& b, Value* sums, Value* first_scale, Value* second_scale, Value* bias);

}  // namespace tf2onnx
