#include "pipeline/target_flag.h"

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "ir/match.h"

namespace tf2onnx {

Runtime ParseTargetFlag(const std::string& name, const Log& log) {
  for (const Runtime runtime :
       {Runtime::kOnnxRuntime, Runtime::kOpenVino, Runtime::kOpenCv, Runtime::kTensorRt}) {
    if (absl::EqualsIgnoreCase(name, absl::StrReplaceAll(NameOf(runtime), {{" ", ""}})))
      return runtime;
  }
  if (IsOneOf(name, {"rs4", "rs5", "rs6", "caffe2", "nhwc"})) {
    log.Warn(
        "--target ", name,
        " has no effect: the model is written for ONNX Runtime; use --opset for an old runtime");
  } else if (!name.empty()) {
    FailUsage("--target: ", name, " is not onnxruntime, openvino, opencv or tensorrt");
  }
  return Runtime::kOnnxRuntime;
}

}  // namespace tf2onnx
