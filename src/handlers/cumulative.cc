#include "handlers/registry.h"

namespace tf2onnx {

void RegisterCumulative(Registry& /*registry*/) {}

}  // namespace tf2onnx
