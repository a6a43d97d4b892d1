#pragma once

#include <map>
#include <string>

#include "handlers/registry.h"

namespace tf2onnx {

void RegisterKeras(Registry& registry);

// The built-in layers and ops that have no handler, each with the reason.
const std::map<std::string, std::string>& RefusedKerasOps();

}  // namespace tf2onnx
