#pragma once

#include <string>
#include <vector>

#include "ir/traversal.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// The parts of a float32 model that move to float16. They start at the layers and embeddings, and
// extend through the ops that are safe in float16. So a value that depends on no weight, such as a
// size or a position, is never rounded.
struct HalfPlan {
  NodeSet computed_in_half;
  // These stay in float32, but their large constants can be stored in float16.
  NodeSet stored_in_half;
  // The names of the weights that are too large or too small for float16.
  std::vector<std::string> unsuited_weights;
};

// For a legalized model, with its regions. Reads each float32 weight once.
HalfPlan PlanHalfPrecision(const Graph& model, const Target& target);

// Whether this input stays float32 in a float16 node, as the scales of a Resize do.
bool IsExactArgument(const Node& node, int64_t input);

}  // namespace tf2onnx
