#pragma once

#include <string>

#include "tf2onnx/inspect.h"

namespace tf2onnx {

// The fields are a promise to scripts: see docs/commands.md.
std::string ToJson(const Inspection& inspection);

}  // namespace tf2onnx
