#pragma once

#include <string_view>

#include "handlers/node_context.h"

namespace tf2onnx {

// Runs the handler that fits the node's op and operands, and checks what it gives.
Values Dispatch(NodeContext& node);

// The type of the ONNX value that stands for a TensorFlow tensor, and the way back.
Type LoweredType(const Type& source);
Type SourceType(const Value& source, const Type& lowered);

}  // namespace tf2onnx
