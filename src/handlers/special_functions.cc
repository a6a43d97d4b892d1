#include "handlers/registry.h"

namespace tf2onnx {

void RegisterSpecialFunctions(Registry& /*registry*/) {}

}  // namespace tf2onnx
