#include "handlers/registry.h"

namespace tf2onnx {

void RegisterColors(Registry& /*registry*/) {}

}  // namespace tf2onnx
