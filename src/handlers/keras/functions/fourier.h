#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// The windows of this length that fit along the last axis, as a new axis before it.
Value* SlidingFrames(const LayerCall& call, Value* x, int64_t length, int64_t step);

}  // namespace tf2onnx::functions
