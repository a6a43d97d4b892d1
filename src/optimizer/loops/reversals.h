#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// If `x` is ReverseSteps() of some tensor with these arguments, gives that tensor; else null.
// Transposes in between don't matter.
Value* BeforeReversal(Builder& b, Value* x, Value* lengths, int64_t time_axis, int64_t batch_axis);

// If the node undoes an earlier reversal, what it gives; else null.
Value* CancelReversals(Builder& b, const Node& node);

}  // namespace tf2onnx
