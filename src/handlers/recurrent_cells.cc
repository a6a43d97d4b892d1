#include "handlers/registry.h"

namespace tf2onnx {

void RegisterRecurrentCells(Registry& /*registry*/) {}

}  // namespace tf2onnx
