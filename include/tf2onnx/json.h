#pragma once

#include <string>

#include "tf2onnx/inspect.h"
#include "tf2onnx/ops.h"

namespace tf2onnx {

// Scripts rely on the JSON's fields: see docs/commands.md.
std::string ToJson(const Inspection& inspection);
std::string ToJson(const std::vector<SupportedOp>& ops, const std::vector<RefusedOp>& refused = {});

// Tries to write the report for a command whose flags could not be parsed. It overwrites only an
// earlier report, since any other file might be one of the command's inputs.
void ReportWrongUsage(const std::string& path, const std::string& command,
                      const std::string& message);

}  // namespace tf2onnx
