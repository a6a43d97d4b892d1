#pragma once

#include <string>

#include "handlers/node_context.h"

namespace tf2onnx {

// A scalar constant.
Value* Text(Builder& builder, const std::string& text);

// Fails unless the input is one constant string; `what` names it in the message.
const std::string& ConstantText(const NodeContext& node, int64_t index, std::string_view what);

}  // namespace tf2onnx
