#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// `axes` is a count, or the axes of each side.
Value* TensorProduct(const LayerCall& call, Value* x, Value* y, const Argument& axes);
// Of two batches of matrices.
Value* BatchProduct(const LayerCall& call, Value* x, Value* y, bool transposes_x = false,
                    bool transposes_y = false);

}  // namespace tf2onnx::functions
