#include "handlers/registry.h"

namespace tf2onnx {

void RegisterSparse(Registry& /*registry*/) {}

}  // namespace tf2onnx
