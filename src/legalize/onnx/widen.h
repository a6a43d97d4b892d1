#pragma once

#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

struct Widened {
  // Empty where the node can stay.
  Values results;
  bool loses_precision = false;
};

// Runs a respelled node in another element type, between Casts, where kernels.h lacks its own.
// Only float64 ever goes to a narrower type. Fails with kWrongOpset where no type will do.
Widened Widen(Builder& builder, const Node& node, const Target& target, bool avoid_float16);

}  // namespace tf2onnx
