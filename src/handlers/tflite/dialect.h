#pragma once

#include <string_view>

#include "handlers/registry.h"

namespace tf2onnx {

void RegisterTflite(Registry& registry);

// Why a builtin operator has no handler; empty if it has one, or is no builtin.
std::string_view WhyNotConverted(std::string_view op);

}  // namespace tf2onnx
