#include "handlers/registry.h"

namespace tf2onnx {

void RegisterSearches(Registry& /*registry*/) {}

}  // namespace tf2onnx
