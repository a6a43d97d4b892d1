#pragma once

#include <string_view>

#include "handlers/registry.h"

namespace tf2onnx {

void RegisterTflite(Registry& registry);

// Why an operator has no handler; empty if it has one, or if we don't know it.
std::string_view WhyNotConverted(std::string_view op);

}  // namespace tf2onnx
