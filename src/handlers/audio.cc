#include "handlers/registry.h"

namespace tf2onnx {

void RegisterAudio(Registry& /*registry*/) {}

}  // namespace tf2onnx
