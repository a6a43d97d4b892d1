#include "handlers/registry.h"

namespace tf2onnx {

void RegisterBoxSuppression(Registry& /*registry*/) {}

}  // namespace tf2onnx
