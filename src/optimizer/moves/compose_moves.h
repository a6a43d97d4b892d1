#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// For a move that reads or gives more than four axes: the same from ops of four axes, or null.
Value* MovedWithFourAxes(Builder& b, const Node& move);

}  // namespace tf2onnx
