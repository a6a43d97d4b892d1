#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// ONNX Runtime 1.32 adds integers in float64, which rounds past 2^53 and saturates where TensorFlow
// wraps. So a sum that may get that far is taken in pieces that can't.
void KeepIntegerSumsExact(Graph& graph);

}  // namespace tf2onnx
