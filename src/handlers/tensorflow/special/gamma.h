#pragma once

#include "onnx_ops/builder.h"

// The gamma function and its kin, for positive float64 arguments.
namespace tf2onnx {

Value* LogGammaOfPositive(Builder& b, Value* z);
Value* DigammaOfPositive(Builder& b, Value* z);
// log(gamma(z)) minus Stirling's formula, (z - 1/2) log(z) - z + log(2 pi) / 2.
Value* StirlingRemainder(Builder& b, Value* z);

}  // namespace tf2onnx
