#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// Clips to the range of `dtype`, then casts.
Value* Saturated(const LayerCall& call, Value* x, DType dtype);
// All false for a type that has no NaN.
Value* NanMask(const LayerCall& call, Value* x);
Value* NanReplaced(const LayerCall& call, Value* x, double replacement);

}  // namespace tf2onnx::functions
