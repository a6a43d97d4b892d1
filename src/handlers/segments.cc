#include "handlers/registry.h"

namespace tf2onnx {

void RegisterSegments(Registry& /*registry*/) {}

}  // namespace tf2onnx
