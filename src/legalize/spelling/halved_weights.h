#pragma once

#include "base/log.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {

// Stores the float32 weights of a graph of target ops as float16. It still computes in float32.
void HalveWeights(Graph& graph, Runtime target, const Log& log);

}  // namespace tf2onnx
