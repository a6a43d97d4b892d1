#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// A matrix of int64 that holds column - row, for sizes of one element.
Value* DiagonalNumbers(Builder& b, Value* rows, Value* columns);
// constant - (1 - constant) * cos(2 pi i / period), for i below `length`.
Value* CosineWindow(Builder& b, Value* length, Value* period, double constant, DType dtype);

}  // namespace tf2onnx::functions
