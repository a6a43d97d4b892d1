#include "handlers/registry.h"

namespace tf2onnx {

void RegisterSets(Registry& /*registry*/) {}

}  // namespace tf2onnx
