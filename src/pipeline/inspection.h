#pragma once

#include "pipeline/formats.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {

Inspection InspectModel(const InputFormat& format, const InspectOptions& options);

}  // namespace tf2onnx
