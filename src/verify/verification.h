#pragma once

#include "base/json.h"
#include "onnx_ops/target.h"
#include "pipeline/report.h"
#include "tf2onnx/export.h"
#include "tf2onnx/verify.h"
#include "verify/pairing.h"
#include "verify/python_side.h"

// For `verify` and for `convert --verify`.
namespace tf2onnx {

void DeclareFiles(const ComparisonOptions& options, FileUses& files);
void CheckOptions(const ComparisonOptions& options);
// Fails for a runtime that the Python side can't run.
void RequireRunnable(Runtime runtime);

// A bare path may name either model. The TFLite model goes into `source`.
VerifyOptions WithBarePathPlaced(VerifyOptions options);

// Compares the two models that the options name, whichever was made from the other.
Verification VerifyFiles(const VerifyOptions& options, CommandRun& run);

// `is_fresh` says that this run has just converted the model, and has reported on it.
Verification VerifyConversion(const InputFormat& format, const VerifyOptions& options,
                              bool is_fresh, CommandRun& run);

// The same for the way back. `options` has the format and the path that were written.
Verification VerifyExport(const ExportOptions& options, const ComparisonOptions& comparison,
                          bool is_fresh, CommandRun& run);
// Nothing unless it is a TFLite file, or a TensorFlow model that `export` wrote. The TFLite file
// may be from anywhere.
std::optional<ExportFormat> FormatOfExport(const std::string& path);

// Has Python carry out the plan. `trace` gives the nodes that lead to the first divergence.
Verification Compare(const PythonSide& python, const Json& plan, std::vector<std::string> arguments,
                     const Pairing& pairing, const ComparisonOptions& options, CommandRun& run,
                     const std::function<std::vector<std::string>(const Verification&)>& trace);

}  // namespace tf2onnx
