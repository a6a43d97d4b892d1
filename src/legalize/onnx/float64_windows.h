#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// A float64 Conv, ConvTranspose or AveragePool, from its patches. Null for another op.
Value* Float64Window(Builder& builder, const Node& node);

}  // namespace tf2onnx
