#include "onnx_ops/target.h"

#include <array>

namespace tf2onnx {

std::string_view NameOf(Runtime runtime) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"ONNX Runtime", "OpenVINO", "OpenCV", "TensorRT", "TensorFlow", "LiteRT"});
  return kNames.at(static_cast<size_t>(runtime));
}

bool Target::Has(Quirk quirk) const {
  switch (quirk) {
    case Quirk::kAttentionNeedsHeadAxis:
    case Quirk::kNoIntegerProducts:
      return runtime == Runtime::kTensorRt;
    default:
      return runtime == Runtime::kOnnxRuntime;
  }
}

}  // namespace tf2onnx
