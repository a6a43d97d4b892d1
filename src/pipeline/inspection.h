#pragma once

#include "tf2onnx/inspect.h"

namespace tf2onnx {

Inspection InspectModel(const InspectOptions& options);

}  // namespace tf2onnx
