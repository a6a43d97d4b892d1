#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Divides by the length along these axes. Its square counts as `least_square` or more.
Value* WithUnitLength(Builder& b, Value* x, const Ints& axes, double least_square);

}  // namespace tf2onnx
