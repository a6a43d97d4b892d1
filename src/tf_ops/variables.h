#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Follows first inputs back through these ops, and returns the value where that ends.
const Value* Above(const Value* value, std::initializer_list<std::string_view> ops);

// The type of the value that a variable holds, not that of its handle.
Type VariableType(const Node& variable);

// The variable that a tensor is a handle, a reference or a plain read of; else null.
Node* VariableBehind(const Value* value);

}  // namespace tf2onnx
