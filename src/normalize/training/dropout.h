#pragma once

#include <optional>
#include <vector>

#include "ir/traversal.h"

namespace tf2onnx {

// A random mask, in any of the spellings of TensorFlow 1 and 2 and Keras.
struct Dropout {
  Node* random;
  // The node that applies the mask, and what would pass through it without dropout. `result` is
  // null where the mask is used in a way that we don't know.
  Node* result = nullptr;
  Value* input = nullptr;
  // Known only where it is constant.
  std::optional<double> rate;
};

// Tensors in `inputs` are not taken as constant.
std::vector<Dropout> FindDropouts(Graph& graph, const ValueSet& inputs);

// One that is not understood gets a defect instead.
void RemoveDropout(const Dropout& dropout);

}  // namespace tf2onnx
