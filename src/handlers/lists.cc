#include "handlers/registry.h"

namespace tf2onnx {

void RegisterLists(Registry& /*registry*/) {}

}  // namespace tf2onnx
