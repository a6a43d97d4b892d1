#pragma once

#include "base/log.h"
#include "ir/pass.h"

namespace tf2onnx {

// All passes, in the order that suits a model that stays ONNX. `log` must outlive them.
std::vector<Pass> OptimizerPasses(int opset, const Log& log);

}  // namespace tf2onnx
