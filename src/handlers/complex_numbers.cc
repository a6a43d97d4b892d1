#include "handlers/registry.h"

namespace tf2onnx {

void RegisterComplexNumbers(Registry& /*registry*/) {}

}  // namespace tf2onnx
