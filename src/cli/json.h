#pragma once

#include <string>

#include "tf2onnx/inspect.h"
#include "tf2onnx/ops.h"

namespace tf2onnx {

// The fields are a promise to scripts: see docs/commands.md.
std::string ToJson(const Inspection& inspection);
std::string ToJson(const std::vector<SupportedOp>& ops);

}  // namespace tf2onnx
