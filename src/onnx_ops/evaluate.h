#pragma once

#include <optional>
#include <vector>

#include "base/limits.h"
#include "ir/graph.h"

namespace tf2onnx {

// An empty tensor of this type, if the type's shape is static and has no elements.
std::optional<Tensor> IfEmpty(const Type& type);

// The outputs of a node whose types are inferred, if they are known before run time.
std::optional<std::vector<Tensor>> Evaluate(const Node& node);

// Sets Node::fold_cost of the Constant that replaces an output of `folded`.
void RecordFolding(const Node& folded, Node& constant);

// Runs an op that only rearranges elements on `arguments` in place of the node's inputs.
std::optional<std::vector<Tensor>> EvaluateMovement(const Node& node,
                                                    const std::vector<Tensor>& arguments);

}  // namespace tf2onnx
