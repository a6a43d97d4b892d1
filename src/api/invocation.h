#pragma once

#include <optional>
#include <string>

#include "api/boundary.h"
#include "base/atomic_file.h"
#include "pipeline/report.h"

namespace tf2onnx {

// The fields are a promise to scripts: see docs/report.md.
std::string ToJson(const Report& report, const absl::Status& outcome);

// Runs a command's work, and writes the report on it.
class Invocation : public CommandRun {
 public:
  Invocation(std::string command, const Source& source, std::string report_path,
             const MessageHandler& on_message, const ProgressHandler& on_progress = nullptr);

  // `files` must know all that the flags name. The report is written however `work` ends, unless
  // it would replace a file that has another use.
  template <typename Work>
  auto Run(const Work& work) {
    auto result = Guarded([&] {
      OpenReport();
      files.FailOnClash();
      return work();
    });
    const absl::Status written = WriteReport(result.status());
    return result.ok() && !written.ok() ? written : result;
  }

 private:
  void OpenReport();
  absl::Status WriteReport(const absl::Status& outcome);

  std::string report_path_;
  std::optional<AtomicFile> report_file_;
};

}  // namespace tf2onnx
