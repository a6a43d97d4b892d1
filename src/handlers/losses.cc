#include "handlers/registry.h"

namespace tf2onnx {

void RegisterLosses(Registry& /*registry*/) {}

}  // namespace tf2onnx
