#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// An elementwise float64 node from the few functions that ONNX Runtime has in that type: Exp, Log,
// Sqrt, Sin and Tanh. Null for another op.
Value* Float64Function(Builder& builder, const Node& node);

}  // namespace tf2onnx
