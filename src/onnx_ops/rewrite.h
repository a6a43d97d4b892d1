#pragma once

#include <functional>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Returns values that replace the node's outputs, or none to keep the node. The builder inserts
// before the node. Nodes that a rule builds but does not use are removed.
using RewriteRule = std::function<Values(Builder&, Node&)>;

enum class NewNodes { kSkip, kRewriteToo };

// Offers each node, in order, to `rule`. Returns whether anything changed.
bool RewriteNodes(Graph& graph, const RewriteRule& rule, NewNodes new_nodes = NewNodes::kSkip);

// For rules that give one value or null.
inline Values OneOrNone(Value* value) { return value != nullptr ? Values{value} : Values{}; }

}  // namespace tf2onnx
