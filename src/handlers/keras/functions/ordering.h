#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

struct SortedElements {
  Value* values;
  // Of int32. Equal elements keep their order.
  Value* positions;
};
SortedElements SortAlong(const LayerCall& call, Value* x, int64_t axis, bool descending = false);

// The values and the positions of the `count` largest along the last axis.
Values LargestElements(const LayerCall& call, Value* x, Value* count);

}  // namespace tf2onnx::functions
