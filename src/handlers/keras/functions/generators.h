#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// A matrix of int64 that holds column - row, for sizes of one element.
Value* DiagonalNumbers(Builder& b, Value* rows, Value* columns);

}  // namespace tf2onnx::functions
