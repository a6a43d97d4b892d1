#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// An attribute of a Cast to or from float16 that the source has. Other such Casts only let a
// handler compute in float32, so their rounding means nothing.
inline constexpr char kStatedCast[] = "_stated";

inline Value* StatedCast(Builder& b, Value* x, DType dtype) {
  Value* y = b.Cast(x, dtype);
  Node* cast = y->producer();
  if (y != x && cast != nullptr && cast->op == "Cast" &&
      (dtype == DType::kFloat16 || cast->input(0)->dtype() == DType::kFloat16))
    cast->attributes.Set(kStatedCast, true);
  return y;
}

}  // namespace tf2onnx
