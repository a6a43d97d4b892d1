#pragma once

#include <limits>

#include "onnx_ops/builder.h"

// Elementwise pieces that longer formulas are made of.
namespace tf2onnx {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Widens 16-bit floats, whose rounding errors would pile up over several steps.
Value* InWorkingPrecision(Builder& b, Value* x);

// log(1 + x) and exp(x) - 1, accurate near 0 too.
Value* LogOfOnePlus(Builder& b, Value* x);
Value* ExpMinusOne(Builder& b, Value* x);

// The coefficients start with the constant term; there are at least two.
Value* Polynomial(Builder& b, Value* x, const std::vector<double>& coefficients);

// Whether a float is negative, or -0.
Value* HasSignBit(Builder& b, Value* x);
// Multiplies, because ONNX Runtime's Where may turn -0 into 0.
Value* NegatedWhere(Builder& b, Value* condition, Value* x);

}  // namespace tf2onnx
