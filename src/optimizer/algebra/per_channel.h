#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Returns `constant` as a vector with an entry for each channel of `x`, whose channels lie along
// `axis`. Returns null if it varies along another axis, or would broadcast `x` to a larger shape.
Value* AsPerChannel(Builder& builder, Value* constant, const Value* x, int64_t axis);

}  // namespace tf2onnx
