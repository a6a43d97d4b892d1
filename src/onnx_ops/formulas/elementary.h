#pragma once

#include <functional>
#include <limits>
#include <numbers>
#include <vector>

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
// log(1 + exp(x)), which neither overflows nor loses its tail.
Value* SoftplusByFormula(Builder& b, Value* x);

// The inexact form takes tanh(scale * (x + weight * x^3)) for erf(x / sqrt(2)).
inline constexpr double kGeluTanhScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluCubeWeight = 0.044715;
// Below opset 20 there is no Gelu op, so this builds the spellings that ONNX Runtime fuses on load.
Value* GeluAtOpset(Builder& b, Value* x, bool exact, int opset);

// The coefficients start with the constant term; there are at least two.
Value* Polynomial(Builder& b, Value* x, const std::vector<double>& coefficients);

// Whether a float is negative, or -0.
Value* HasSignBit(Builder& b, Value* x);
// Gives -x where the condition holds. It multiplies, as ONNX Runtime's Where may turn -0 into 0.
Value* NegatedWhere(Builder& b, Value* condition, Value* x);

// Whether one is negative and the other positive.
Value* SignsDiffer(Builder& b, Value* x, Value* y);
// Gives the remainder of a truncating integer division the sign of the divisor.
Value* FlooredRemainder(Builder& b, Value* rest, Value* divisor);

// Two ways to round ties upwards. The second rounds x + 0.5 first, so it takes the largest float
// below 0.5 to 1. Use the one that the TensorFlow kernel uses.
Value* RoundHalfUpExactly(Builder& b, Value* x);
Value* FloorAfterAddingHalf(Builder& b, Value* x);

// Few ONNX ops can order uint64. This maps it to int64 in the same order, and keeps other types.
Value* ToOrderable(Builder& b, Value* x);
Value* FromOrderable(Builder& b, Value* x, DType original);

// Of a float type.
double LargestFinite(DType dtype);

// The first coefficients of a function on [-1, 1] in Chebyshev polynomials.
std::vector<double> ChebyshevSeries(const std::function<double(double)>& function, int terms);
Value* ChebyshevSum(Builder& b, Value* x, const std::vector<double>& series);

// 1 - erf(x), precise even where the result is tiny.
Value* PreciseErfc(Builder& b, Value* x);

}  // namespace tf2onnx
