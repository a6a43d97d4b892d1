#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Follows first inputs up through these ops.
const Value* Above(const Value* value, std::initializer_list<std::string_view> ops);

// A variable's own type, also for a resource variable.
Type VariableType(const Node& variable);

// The variable that a tensor is a handle, a reference or a plain read of; else null.
Node* VariableBehind(const Value* value);

}  // namespace tf2onnx
