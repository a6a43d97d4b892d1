#pragma once

#include <functional>
#include <string_view>

#include "ir/graph.h"

// ONNX Runtime matches its patterns after it has removed or moved the nodes that it finds idle,
// such as a Transpose or x + 0. These look through all nodes that may be.
namespace tf2onnx {

// The matching node that the runtime may find right above `value`, or null.
const Node* FirstAbove(const Value* value, const std::function<bool(const Node*)>& matches);
const Node* NodeAbove(const Value* value, std::string_view op);

}  // namespace tf2onnx
