#pragma once

#include "handlers/registry.h"

namespace tf2onnx {

void RegisterOnnx(Registry& registry);

}  // namespace tf2onnx
