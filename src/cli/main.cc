#include <iostream>

#include "absl/base/log_severity.h"
#include "absl/log/globals.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/json.h"
#include "cli/summaries.h"

namespace tf2onnx {
namespace {

struct Runner {
  const Console& console;

  ExitCode Failed(const absl::Status& status) const {
    console.Error(status.message());
    return ExitCodeOf(status);
  }

  ExitCode operator()(const WrongUsage& usage) const {
    console.Error(usage.message);
    return ExitCode::kWrongUsage;
  }

  ExitCode operator()(const PrintCommand& print) const {
    if (std::cout << Printable(print.text) << std::flush) return ExitCode::kDone;
    console.Error("can't write to the standard output");
    return ExitCode::kCannotWrite;
  }

  template <typename Options, typename Writer>
  ExitCode Write(Options options, const Writer& write) const {
    options.on_message = [this](Severity severity, const std::string& text) {
      console.Report(severity, text);
    };
    options.on_progress = [this](const Progress& progress) { console.Show(progress); };
    const auto result = write(options);
    if (!result.ok()) return Failed(result.status());
    console.Say(Summarize(*result));
    return ExitCode::kDone;
  }
  ExitCode operator()(const ConvertOptions& options) const { return Write(options, Convert); }
  ExitCode operator()(const FreezeOptions& options) const { return Write(options, Freeze); }

  ExitCode operator()(const InspectCommand& command) const {
    const absl::StatusOr<Inspection> inspection = Inspect(command.options);
    if (!inspection.ok()) return Failed(inspection.status());
    if (command.json) return (*this)(PrintCommand{ToJson(*inspection)});
    const std::optional<std::string>& pattern = command.options.node_pattern;
    if (pattern && inspection->nodes.empty()) {
      console.Report(Severity::kWarning, "no node matches " + *pattern);
    }
    return (*this)(PrintCommand{pattern ? ListNodes(*inspection) : Summarize(*inspection)});
  }

  ExitCode operator()(const OpsCommand& command) const {
    const std::vector<SupportedOp> ops = SupportedOps();
    return (*this)(PrintCommand{command.json ? ToJson(ops) : ListOps(ops)});
  }
};

}  // namespace
}  // namespace tf2onnx

int main(int argc, char** argv) try {
  // Protobuf logs what it finds wrong with a file; we say that ourselves.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  const tf2onnx::CommandLine line = tf2onnx::ParseCommandLine(argc, argv);
  const tf2onnx::Console console(line.verbosity);
  return static_cast<int>(std::visit(tf2onnx::Runner{console}, line.command));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return static_cast<int>(tf2onnx::ExitCode::kInternalError);
}
