#pragma once

#include <string>

#include "base/log.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// The runtime that --target names. Python tf2onnx's other targets mean the default, with a warning.
Runtime ParseTargetFlag(const std::string& name, const Log& log);

}  // namespace tf2onnx
