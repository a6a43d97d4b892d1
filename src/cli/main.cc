#include <cstdlib>
#include <iostream>

#include "absl/base/log_severity.h"
#include "absl/log/globals.h"
#include "cli/command_line.h"
#include "cli/console.h"
#include "cli/summaries.h"
#include "cli/verdicts.h"
#include "tf2onnx/json.h"

namespace tf2onnx {
namespace {

struct Runner {
  const Console& console;
  bool is_quiet = false;

  ExitCode Failed(const absl::Status& status) const {
    console.Error(status.message());
    return ExitCodeOf(status);
  }

  ExitCode operator()(const WrongUsage& usage) const {
    console.Error(usage.message);
    ReportWrongUsage(usage.report, usage.command, usage.message);
    return ExitCode::kWrongUsage;
  }

  ExitCode operator()(const PrintCommand& print) const {
    if (std::cout << PrintableLines(print.text) << std::flush) return ExitCode::kDone;
    console.Error("can't write to the standard output");
    return ExitCode::kCannotWrite;
  }

  MessageHandler Reporter() const {
    return [this](Severity severity, const std::string& text) { console.Report(severity, text); };
  }

  ExitCode Conclude(const Verification& verification) const {
    const ExitCode printed = (*this)(PrintCommand{Summarize(verification)});
    return verification.passed ? printed : ExitCode::kResultsDiffer;
  }
  template <typename Written>
  ExitCode Conclude(const Written& written) const {
    return written.verification ? Conclude(*written.verification) : ExitCode::kDone;
  }
  static ExitCode Conclude(const FrozenGraph& /*frozen*/) { return ExitCode::kDone; }

  template <typename Options, typename Writer>
  ExitCode Write(Options options, const Writer& write) const {
    options.on_message = Reporter();
    options.on_progress = [this](const Progress& progress) { console.Show(progress); };
    const auto result = write(options);
    if (!result.ok()) return Failed(result.status());
    console.Say(Summarize(*result));
    return Conclude(*result);
  }
  ExitCode operator()(const ConvertOptions& options) const { return Write(options, Convert); }
  ExitCode operator()(ExportOptions options) const {
    options.checks_gpu = !is_quiet;
    return Write(options, Export);
  }
  ExitCode operator()(const FreezeOptions& options) const { return Write(options, Freeze); }

  ExitCode operator()(VerifyOptions options) const {
    options.on_message = Reporter();
    const absl::StatusOr<Verification> verification = Verify(options);
    return verification.ok() ? Conclude(*verification) : Failed(verification.status());
  }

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
    const std::vector<SupportedOp> ops =
        command.to ? ExportableOps(*command.to) : SupportedOps(command.from);
    const std::vector<RefusedOp> refused = RefusedOps(command.from);
    return (*this)(PrintCommand{command.json ? ToJson(ops, refused) : ListOps(ops, refused)});
  }
};

}  // namespace
}  // namespace tf2onnx

int main(int argc, char** argv) try {
  // Protobuf logs what it finds wrong with a file; we say that ourselves.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  const tf2onnx::CommandLine line = tf2onnx::ParseCommandLine(argc, argv);
  const tf2onnx::Console console(line.verbosity);
  for (const std::string& warning : line.warnings)
    console.Report(tf2onnx::Severity::kWarning, warning);
  const bool is_quiet = line.verbosity == tf2onnx::Console::Verbosity::kQuiet;
  const tf2onnx::ExitCode code = std::visit(tf2onnx::Runner{console, is_quiet}, line.command);
  // Skip the destructors: all output is flushed, and freeing libonnx's schemas takes milliseconds.
  std::_Exit(static_cast<int>(code));
} catch (const std::exception& error) {
  std::cerr << "error: " << tf2onnx::Printable(error.what()) << '\n';
  return static_cast<int>(tf2onnx::ExitCode::kInternalError);
}
