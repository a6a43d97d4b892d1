#include "cli/console.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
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

std::string Printable(std::string_view text) {
  std::string printable;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // Terminals also obey U+0080 to U+009F.
    const bool is_c1 = byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
    if (is_c1) {
      absl::StrAppendFormat(&printable, "\\u%04x", static_cast<unsigned char>(text[++i]));
    } else if (absl::ascii_iscntrl(byte) && byte != '\n') {
      absl::StrAppendFormat(&printable, "\\x%02x", byte);
    } else {
      printable += text[i];
    }
  }
  return printable;
}

Console::Console(Verbosity verbosity)
    : plain_(MakeLogger("%v", verbosity)), labelled_(MakeLogger("%^%l:%$ %v", verbosity)) {}

void Console::Say(std::string_view text) const {
  bar_.Finish();
  plain_->info(Printable(text));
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
  labelled_->error(Printable(text));
}

void Console::Show(const Progress& progress) const {
  if (plain_->should_log(spdlog::level::info)) bar_.Update(progress);
}

}  // namespace tf2onnx
