#pragma once

#include <vector>

#include "ir/tensor.h"

// Rounds float32 weights to int8 levels from -127 to 127, with a scale for each channel.
namespace tf2onnx {

inline constexpr int kHighestWeightLevel = 127;

// The largest magnitude at each position along `axis`. It is not finite if any element there is
// not.
std::vector<float> PeaksAlong(const Tensor& weights, int64_t axis);

// `scales` has the rank of the weights, and varies only along `axis`. The result is a recipe.
Tensor RoundedWeights(const Tensor& weights, const Tensor& scales, int64_t axis);

}  // namespace tf2onnx
