#pragma once

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// Moves a legalized model to float16, as far as half_plan.h allows. The inputs and outputs of the
// model and of its regions keep their types.
void UseHalfPrecision(Graph& model, int opset, const Log& log);

}  // namespace tf2onnx
