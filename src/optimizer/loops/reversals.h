#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Returns y if `x` is ReverseSteps() of y with these arguments, or null. Looks through Transposes.
Value* BeforeReversal(Builder& b, Value* x, Value* lengths, int64_t time_axis, int64_t batch_axis);

// Returns the original tensor if the node undoes an earlier reversal, or null.
Value* CancelReversals(Builder& b, const Node& node);

}  // namespace tf2onnx
