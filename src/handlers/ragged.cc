#include "handlers/registry.h"

namespace tf2onnx {

void RegisterRagged(Registry& /*registry*/) {}

}  // namespace tf2onnx
