#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

inline constexpr const char* kOnlyTheDistribution = "the same distribution, but seeds are ignored";

// Values in [0, 1), as float32 or float64. ONNX Runtime's random nodes have related seeds, so
// values that must be independent should come from one call.
Value* UniformNoise(NodeContext& node, Value* shape, DType dtype);

// For logits [batch, classes] and uniform float64 noise [batch, samples]: the class of each sample.
Value* DrawClasses(Builder& b, Value* logits, Value* noise);

}  // namespace tf2onnx
