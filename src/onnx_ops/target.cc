#include "onnx_ops/target.h"

#include <array>

#include "onnx_ops/builder.h"

namespace tf2onnx {

std::string_view NameOf(Runtime runtime) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"ONNX Runtime", "OpenVINO", "OpenCV", "TensorRT", "TensorFlow", "LiteRT"});
  return kNames.at(static_cast<size_t>(runtime));
}

OpsetRange OpsetsOf(Runtime runtime) {
  // From 17, TensorRT gets a layer norm as one op.
  if (runtime == Runtime::kTensorRt) return {9, 17, 24};
  // From 18, sums by index need no Loop, which these two run badly.
  const bool avoids_loops = runtime == Runtime::kOpenVino || runtime == Runtime::kOpenCv;
  return {kLowestOpset, avoids_loops ? 18 : kDefaultOpset, kNewestOpset};
}

bool Target::Has(Quirk quirk) const {
  switch (quirk) {
    case Quirk::kAttentionNeedsHeadAxis:
    case Quirk::kNoIntegerProducts:
      return runtime == Runtime::kTensorRt;
    case Quirk::kInexactIntegerProducts:
      return ReadsOnnx(runtime) && runtime != Runtime::kTensorRt;
    case Quirk::kInexactLayerNorm:
      return runtime == Runtime::kOnnxRuntime || runtime == Runtime::kOpenCv;
    default:
      return runtime == Runtime::kOnnxRuntime;
  }
}

}  // namespace tf2onnx
