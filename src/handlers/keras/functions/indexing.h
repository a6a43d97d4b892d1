#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// x[key], as TensorFlow's tensors do it: with slices, scalars, None and an ellipsis, or a bool
// mask.
Value* Subscripted(const LayerCall& call, Value* x, const Argument& key);
// The elements that a mask over the axes from `axis` on selects.
Value* SelectedByMask(const LayerCall& call, Value* x, Value* mask, int64_t axis);
// A vector of int32 for each axis.
Values NonzeroPositions(const LayerCall& call, Value* x);

}  // namespace tf2onnx::functions
