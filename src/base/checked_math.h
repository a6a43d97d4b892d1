#pragma once

#include <cstdint>

#include "base/error.h"

// Arithmetic on sizes that come from a model file.
namespace tf2onnx {

inline int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) FailInvalid("a size overflows 64 bits");
  return sum;
}

inline int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) FailInvalid("a size overflows 64 bits");
  return product;
}

// For a >= 0 and b > 0.
inline int64_t CeilDiv(int64_t a, int64_t b) { return a == 0 ? 0 : (a - 1) / b + 1; }

}  // namespace tf2onnx
