#include "handlers/registry.h"

namespace tf2onnx {

void RegisterStrings(Registry& /*registry*/) {}

}  // namespace tf2onnx
