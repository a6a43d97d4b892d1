#pragma once

#include <string>
#include <vector>

#include "handlers/node_context.h"

namespace tf2onnx {

// A scalar constant.
Value* Text(Builder& builder, const std::string& text);
// A constant vector.
Value* Texts(Builder& b, std::vector<std::string> texts);

Value* Joined(Builder& b, Value* left, Value* right);
Value* IsNotEmpty(Builder& b, Value* texts);

// The first input, which must hold strings: as it is, and as a vector.
Value* TextInput(const NodeContext& node);
Value* FlatTexts(const NodeContext& node);
// Gives a vector with one result for each element of `x` the shape of `x`.
Value* ShapedAs(Builder& b, Value* results, Value* x);

// Fails unless the input is one constant string; `what` names it in the message.
const std::string& ConstantText(const NodeContext& node, int64_t index, std::string_view what);

}  // namespace tf2onnx
