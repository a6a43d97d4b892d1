#include "handlers/registry.h"

namespace tf2onnx {

void RegisterQuantization(Registry& /*registry*/) {}

}  // namespace tf2onnx
