#pragma once

#include "onnx_ops/builder.h"

// Dynamic quantization: on each run, a tensor is rounded to 256 levels that span its own values
// and 0. Its products with weights are built as whole numbers in float32:
//
//   MatMul(Dequantize(levels, 1, zero), Dequantize(weights, 1, their zero))
namespace tf2onnx {

struct RoundedTensor {
  // uint8, as `zero` is.
  Value* levels;
  Value* scale;
  Value* zero;
};
RoundedTensor RoundToOwnRange(Builder& b, Value* x);

// levels - zero, as float32. The zero point broadcasts, and may be null.
Value* StepsFromZero(Builder& b, Value* levels, Value* zero);

// The Quantize of RoundToOwnRange(), if `steps` is StepsFromZero() of its result. Otherwise null.
const Node* OwnRangeRounding(const Value* steps);

// The MatMul or Conv of such steps that makes `value`, perhaps by way of int32. Otherwise null.
const Node* ProductOfSteps(const Value* value);

}  // namespace tf2onnx
