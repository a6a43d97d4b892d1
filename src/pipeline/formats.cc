#include "pipeline/formats.h"

#include <algorithm>

#include "handlers/onnx/dialect.h"
#include "handlers/tensorflow/dialect.h"

namespace tf2onnx {

// Where no loader knows the file, the last one that could serve says what is wrong with it.
const InputFormat& FormatOf(const std::string& path, const Emitter* emitter) {
  const InputFormat* chosen = nullptr;
  for (const InputFormat* format : {&kOnnxInput, &kTensorFlowInput}) {
    if (emitter != nullptr && std::ranges::count(format->emitters, emitter) == 0) continue;
    chosen = format;
    if (format->loader->recognizes(path)) break;
  }
  return *chosen;
}

const Registry& BuiltInHandlers() {
  static const Registry built_in = [] {
    Registry registry;
    RegisterOnnx(registry);
    RegisterTensorFlow(registry);
    return registry;
  }();
  return built_in;
}

}  // namespace tf2onnx
