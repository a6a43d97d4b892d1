#include "tf2onnx/verify.h"

#include "api/invocation.h"
#include "verify/verification.h"

namespace tf2onnx {

absl::StatusOr<Verification> Verify(const VerifyOptions& given) {
  const VerifyOptions options = WithBarePathPlaced(given);
  Invocation run("verify", options.source, options.report, options.on_message);
  run.report.onnx = options.onnx;
  run.files.Reads("is the ONNX model", {options.onnx});
  DeclareFiles(options.comparison, run.files);
  return run.Run([&] { return VerifyFiles(options, run); });
}

}  // namespace tf2onnx
