#include "handlers/registry.h"

namespace tf2onnx {

void RegisterLinearAlgebra(Registry& /*registry*/) {}

}  // namespace tf2onnx
