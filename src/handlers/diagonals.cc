#include "handlers/registry.h"

namespace tf2onnx {

void RegisterDiagonals(Registry& /*registry*/) {}

}  // namespace tf2onnx
