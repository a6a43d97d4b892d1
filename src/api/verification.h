#pragma once

#include "api/invocation.h"
#include "tf2onnx/verify.h"

// For `verify` and for `convert --verify`.
namespace tf2onnx {

void DeclareFiles(const ComparisonOptions& options, FileUses& files);
void CheckOptions(const ComparisonOptions& options);

// `is_fresh` says that this run has just converted the model, and has reported on it.
Verification VerifyOrThrow(const VerifyOptions& options, bool is_fresh, Invocation& run);

}  // namespace tf2onnx
