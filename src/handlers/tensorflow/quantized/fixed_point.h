#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// For a positive divisor. With a power of two, it is a signed shift to the right.
inline Value* FlooredQuotient(Builder& b, Value* x, const Operand& divisor) {
  return b.Div(b.Sub(x, b.Binary("Mod", x, divisor)), divisor);
}

}  // namespace tf2onnx
