#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cli/progress_bar.h"
#include "tf2onnx/common.h"

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming): spdlog's name.
}  // namespace spdlog

namespace tf2onnx {

// Applies Printable() to each line, and keeps the line breaks.
std::string PrintableLines(std::string_view text);

// The messages on stderr, in colour only on a terminal.
class Console {
 public:
  enum class Verbosity { kQuiet, kNormal, kVerbose };
  explicit Console(Verbosity verbosity);

  void Say(std::string_view text) const;
  void Report(Severity severity, std::string_view text) const;
  void Error(std::string_view text) const;
  // Shows a bar once the work has taken a second, until Say() or Error() ends it.
  void Show(const Progress& progress) const;

 private:
  std::shared_ptr<spdlog::logger> plain_;
  std::shared_ptr<spdlog::logger> labelled_;
  mutable ProgressBar bar_;
};

}  // namespace tf2onnx
