#pragma once

#include <optional>
#include <vector>

#include "ir/traversal.h"

namespace tf2onnx {

// A random mask, in any of the forms that TensorFlow 1, TensorFlow 2 and Keras write.
struct Dropout {
  Node* random;
  // The node that applies the mask, and its value without dropout. `result` is null if the mask is
  // used in an unknown way.
  Node* result = nullptr;
  Value* input = nullptr;
  // Set only if it is constant.
  std::optional<double> rate;
};

// Tensors in `inputs` are not taken as constant.
std::vector<Dropout> FindDropouts(Graph& graph, const ValueSet& inputs);

// Replaces the dropout by its input. If it has no `result`, gives its random op a defect instead.
void RemoveDropout(const Dropout& dropout);

}  // namespace tf2onnx
