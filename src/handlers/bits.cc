#include "handlers/registry.h"

namespace tf2onnx {

void RegisterBits(Registry& /*registry*/) {}

}  // namespace tf2onnx
