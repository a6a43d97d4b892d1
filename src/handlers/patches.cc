#include "handlers/registry.h"

namespace tf2onnx {

void RegisterPatches(Registry& /*registry*/) {}

}  // namespace tf2onnx
