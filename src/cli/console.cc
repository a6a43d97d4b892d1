#include "cli/console.h"

#include <cstdlib>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_color_sinks.h"

namespace tf2onnx {
namespace {

std::shared_ptr<spdlog::logger> MakeLogger(const char* pattern, Console::Verbosity verbosity) {
  const char* no_color = std::getenv("NO_COLOR");
  const auto mode = no_color != nullptr && *no_color != '\0' ? spdlog::color_mode::never
                                                             : spdlog::color_mode::automatic;
  auto logger = std::make_shared<spdlog::logger>(
      "", std::make_shared<spdlog::sinks::stderr_color_sink_mt>(mode));
  logger->set_pattern(pattern);
  if (verbosity == Console::Verbosity::kQuiet) logger->set_level(spdlog::level::warn);
  if (verbosity == Console::Verbosity::kVerbose) logger->set_level(spdlog::level::debug);
  return logger;
}

}  // namespace

std::string PrintableLines(std::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* out, std::string_view line) { *out += Printable(line); });
}

Console::Console(Verbosity verbosity)
    : plain_(MakeLogger("%v", verbosity)), labelled_(MakeLogger("%^%l:%$ %v", verbosity)) {}

void Console::Say(std::string_view text) const {
  bar_.Finish();
  plain_->info(PrintableLines(text));
}

void Console::Report(Severity severity, std::string_view text) const {
  bar_.Interrupt([&] {
    if (severity == Severity::kDetail) labelled_->debug(Printable(text));
    if (severity == Severity::kNotice) labelled_->info(Printable(text));
    if (severity == Severity::kWarning) labelled_->warn(Printable(text));
  });
}

void Console::Error(std::string_view text) const {
  bar_.Finish();
  labelled_->error(PrintableLines(text));
}

void Console::Show(const Progress& progress) const {
  if (plain_->should_log(spdlog::level::info)) bar_.Update(progress);
}

}  // namespace tf2onnx
