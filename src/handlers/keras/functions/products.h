#pragma once

#include <string>

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// `axes` is a count, or the axes of each side.
Value* TensorProduct(const LayerCall& call, Value* x, Value* y, const Argument& axes);
// Takes any number of operands, and an equation without "->".
Value* EinsteinSum(const LayerCall& call, const std::string& equation, const Values& operands);
// Of two batches of matrices.
Value* BatchProduct(const LayerCall& call, Value* x, Value* y, bool transposes_x = false,
                    bool transposes_y = false);

}  // namespace tf2onnx::functions
