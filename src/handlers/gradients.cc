#include "handlers/registry.h"

namespace tf2onnx {

void RegisterGradients(Registry& /*registry*/) {}

}  // namespace tf2onnx
