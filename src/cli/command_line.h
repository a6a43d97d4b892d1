#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cli/console.h"
#include "tf2onnx/convert.h"
#include "tf2onnx/export.h"
#include "tf2onnx/freeze.h"
#include "tf2onnx/inspect.h"
#include "tf2onnx/ops.h"
#include "tf2onnx/verify.h"

namespace tf2onnx {

struct InspectCommand {
  InspectOptions options;
  bool json = false;
};

struct OpsCommand {
  // With a value, the ONNX ops that `export` supports.
  std::optional<ExportFormat> to;
  OpSet from = OpSet::kTensorFlow;
  bool json = false;
};

// --help, --version and `completion`.
struct PrintCommand {
  std::string text;
};

struct WrongUsage {
  std::string message;
  // For --report, if the flags could be read that far.
  std::string command;
  std::string report;
};

struct CommandLine {
  std::variant<WrongUsage, PrintCommand, ConvertOptions, ExportOptions, FreezeOptions,
               InspectCommand, OpsCommand, VerifyOptions>
      command;
  Console::Verbosity verbosity = Console::Verbosity::kNormal;
  // About flags that have no effect.
  std::vector<std::string> warnings;
};

CommandLine ParseCommandLine(int argc, const char* const* argv);

}  // namespace tf2onnx
