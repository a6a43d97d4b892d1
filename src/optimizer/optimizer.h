#pragma once

#include "base/log.h"
#include "ir/pass.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// All passes, in the order that suits a model that stays ONNX. `log` must outlive them.
std::vector<Pass> OptimizerPasses(const Target& target, const Log& log);

}  // namespace tf2onnx
