#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// The node's result from other canonical ops, where `opset` lacks the op or this use of it and
// those give exactly the same. Null where nothing needs to be done, or nothing can.
Value* Decompose(Builder& builder, const Node& node, int opset);

}  // namespace tf2onnx
