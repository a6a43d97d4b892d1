#pragma once

#include "onnx_ops/builder.h"

// The ops of quantization.h as plain arithmetic, which the Builder folds where all is constant.
namespace tf2onnx {

// The levels that Quantize gives, but as floats of `dtype`.
Value* LevelsByArithmetic(Builder& b, Value* x, Value* scale, Value* zero, DType dtype);

Value* QuantizeByArithmetic(Builder& b, Value* x, Value* scale, Value* zero);
// The levels may have the type of the scale already.
Value* DequantizeByArithmetic(Builder& b, Value* levels, Value* scale, Value* zero);

}  // namespace tf2onnx
