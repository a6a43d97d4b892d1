#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

// Folding may not make a model much larger: a result may have as many elements as the inputs
// together, or this many.
inline constexpr int64_t kFoldingBudget = 1 << 14;

// The outputs of a node whose types are inferred, if they are known before run time.
std::optional<std::vector<Tensor>> Evaluate(const Node& node);

// Runs an op that only rearranges elements on `arguments` in place of the node's inputs.
std::optional<std::vector<Tensor>> EvaluateMovement(const Node& node,
                                                    const std::vector<Tensor>& arguments);

}  // namespace tf2onnx
