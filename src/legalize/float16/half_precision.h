#pragma once

#include "base/log.h"
#include "ir/graph.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// Moves a legalized model to float16, as far as half_plan.h allows. The inputs and outputs of the
// model and of its regions keep their types.
void UseHalfPrecision(Graph& model, const Target& target, const Log& log);

}  // namespace tf2onnx
