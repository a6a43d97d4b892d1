#pragma once

#include <string>
#include <vector>

#include "handlers/onnx/dialect.h"
#include "legalize/tensorflow/retarget.h"
#include "loader/onnx/onnx_model.h"
#include "api/boundary.h"
#include "tf2onnx/export.h"
#include "tf2onnx/inspect.h"

// The steps that `export`, `verify` and `inspect` share for an ONNX file.
namespace tf2onnx {

// The part of the model that the flags ask for.
OnnxInterface ChooseInterface(const OnnxModel& model, const ExportOptions& options, const Log& log);

// Gives each free size the file's name for it, or the user's.
TensorInfo DescribeInput(const OnnxPort& port, const OnnxInterface& interface);

Runtime TargetOf(ExportFormat format);
// Adds what the target lacks to the problems.
void RetargetOnnx(const OnnxInterface& interface, Runtime target, bool optimize,
                  LoweredOnnx& lowered, const std::function<void(std::string_view)>& changed_by);

std::vector<UnsupportedOp> UnsupportedOps(const std::vector<OnnxProblem>& problems);
Error DiagnoseOnnx(const std::string& heading, const OnnxInterface& interface,
                   const std::vector<OnnxProblem>& problems);

// The flags of `inspect` or `verify` that apply to ONNX. Fails on any other.
ExportOptions OnnxOptionsOf(const Source& source);

Inspection InspectOnnx(const InspectOptions& options);

}  // namespace tf2onnx
