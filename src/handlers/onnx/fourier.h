#pragma once

#include "onnx_ops/builder.h"

// Discrete Fourier transforms as matrix products, which every target and LiteRT's GPU delegate
// have. A signal is [..., points, parts], with one part for real numbers and two for complex ones.
namespace tf2onnx {

struct Fourier {
  // An int64 scalar. A signal of another length is cut, or padded with zeros.
  Value* length;
  bool is_inverse = false;
  // The spectrum has only the frequencies up to half the length. An inverse is then real.
  bool is_onesided = false;
};

Value* Transformed(Builder& b, Value* signal, const Fourier& fourier);

// The whole transform as one constant, [points, parts, resulting points * their parts]. Null unless
// the length is known and the matrix takes at most about a megabyte in float32.
Value* FourierMatrix(Builder& b, const Fourier& fourier, int64_t parts, DType dtype);

}  // namespace tf2onnx
