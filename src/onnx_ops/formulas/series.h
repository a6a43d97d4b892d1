#pragma once

#include <functional>
#include <vector>

#include "onnx_ops/builder.h"

// Smooth functions as sums of a few terms.
namespace tf2onnx {

// The first coefficients of a function on [-1, 1] in Chebyshev polynomials.
std::vector<double> ChebyshevSeries(const std::function<double(double)>& function, int terms);
Value* ChebyshevSum(Builder& b, Value* x, const std::vector<double>& series);

// 1 - erf(x), which keeps its digits where it is tiny.
Value* PreciseErfc(Builder& b, Value* x);

}  // namespace tf2onnx
