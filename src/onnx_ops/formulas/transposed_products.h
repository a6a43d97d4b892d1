#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// MatMul, for operands that may come from a Transpose.
Value* MultiplyTransposed(Builder& builder, Value* left, Value* right);

}  // namespace tf2onnx
