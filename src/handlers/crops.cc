#include "handlers/registry.h"

namespace tf2onnx {

void RegisterCrops(Registry& /*registry*/) {}

}  // namespace tf2onnx
