#include "handlers/registry.h"

namespace tf2onnx {

void RegisterFourierTransforms(Registry& /*registry*/) {}

}  // namespace tf2onnx
