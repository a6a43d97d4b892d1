#include "api/invocation.h"

#include "pipeline/replacing.h"
#include "tf2onnx/json.h"

namespace tf2onnx {

Invocation::Invocation(std::string command, const Source& source, std::string report_path,
                       const MessageHandler& on_message, const ProgressHandler& on_progress)
    : CommandRun{FileUses(source)}, report_path_(std::move(report_path)) {
  report.command = std::move(command);
  const auto record = [this, on_message](Severity severity, const std::string& text) {
    if (severity == Severity::kWarning) report.warnings.push_back(text);
    if (on_message) on_message(severity, text);
  };
  log = ToLog(record, on_progress);
}

void Invocation::OpenReport() {
  files.Writes("--report", report_path_);
  if (report_path_.empty() || !files.IsUsedOnce(report_path_)) return;
  RequireSameKind(report_path_, Content::kReport, "--report");
  report_file_.emplace(report_path_);
}

absl::Status Invocation::WriteReport(const absl::Status& outcome) {
  if (!report_file_ || !files.IsUsedOnce(report_path_)) return absl::OkStatus();
  const auto write = [&] {
    report_file_->Write(ToJson(report, outcome));
    report_file_->Commit();
    return true;
  };
  const absl::Status written = Guarded(write).status();
  if (!written.ok() && !outcome.ok()) log.Warn(written.message());
  return written;
}

void ReportWrongUsage(const std::string& path, const std::string& command,
                      const std::string& message) {
  Invocation(command, {}, path, nullptr).Run([&]() -> bool { FailUsage(message); }).IgnoreError();
}

}  // namespace tf2onnx
