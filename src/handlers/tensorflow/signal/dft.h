#pragma once

#include "handlers/tensorflow/complex/complex_parts.h"

// The discrete Fourier transform along the last axis, at any opset. A length is a vector of one
// int64, and the input must have the size that the transform needs.
namespace tf2onnx {

Parts Dft(NodeContext& node, const Parts& z);
Parts InverseDft(NodeContext& node, const Parts& z);

// A real signal has a symmetric spectrum, so only this many bins are kept.
Value* BinCount(Builder& b, Value* length);
// 1 for each of the first `count` bins that is its own mirror image, and so real; otherwise 0.
Value* RealBins(Builder& b, Value* count, Value* length, DType dtype);
Parts RealDft(NodeContext& node, Value* x);
Value* InverseRealDft(NodeContext& node, const Parts& z, Value* length);

// exp(-2 pi i exponents / order), for integer exponents that are not negative.
Parts RootsOfUnity(Builder& b, Value* exponents, Value* order, DType dtype);
Value* SwapWithLastAxis(Builder& b, Value* x, int64_t axis);

}  // namespace tf2onnx
