#pragma once

#include <string>

#include "tf2onnx/inspect.h"
#include "tf2onnx/ops.h"

namespace tf2onnx {

// The fields are a promise to scripts: see docs/commands.md.
std::string ToJson(const Inspection& inspection);
std::string ToJson(const std::vector<SupportedOp>& ops);

// Writes the report on a command whose flags could not be read, if it can. As the inputs are then
// unknown, it replaces no file but an earlier report.
void ReportWrongUsage(const std::string& path, const std::string& command,
                      const std::string& message);

}  // namespace tf2onnx
