#pragma once

#include "handlers/registry.h"

namespace tf2onnx {

void RegisterTensorFlow(Registry& registry);

}  // namespace tf2onnx
