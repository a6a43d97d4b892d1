#pragma once

#include <optional>

#include "pipeline/translation.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {

// Which ops of a translation of `interface` stay off the GPU. Nothing unless it is one to TFLite.
std::optional<GpuFit> GpuFitOf(const Interface& interface, const Translation& translation,
                               const TranslationSettings& settings);

}  // namespace tf2onnx
