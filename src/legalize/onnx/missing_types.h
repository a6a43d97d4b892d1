#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// The node's result from other ops, where its kernel lacks the element type or gets it wrong, and
// no wider type can stand in. Null for all other nodes.
Value* AvoidMissingType(Builder& builder, const Node& node, int opset);

// The same for a float64 node, from other float64 ops.
Value* ComputeInFloat64(Builder& builder, const Node& node, int opset);

}  // namespace tf2onnx
