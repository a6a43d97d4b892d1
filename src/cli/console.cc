#include "cli/console.h"

#include <algorithm>
#include <bit>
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

// Of the character beyond ASCII that the text starts with; 0 if that is not UTF-8.
size_t SequenceLength(std::string_view text) {
  const auto length = static_cast<size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
  const auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  const bool is_whole = length >= 2 && length <= 4 && length <= text.size() &&
                        std::ranges::all_of(text.substr(1, length - 1), continues);
  return is_whole && (text[0] & 0xfe) != 0xc0 ? length : 0;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const size_t length = absl::ascii_isascii(byte) ? 1 : SequenceLength(text);
    if (length == 0 || (absl::ascii_iscntrl(byte) && byte != '\n')) {
      absl::StrAppendFormat(&printable, "\\x%02x", byte);
    } else if (byte == 0xc2 && (text[1] & 0xe0) == 0x80) {
      // Terminals also obey U+0080 to U+009F.
      absl::StrAppendFormat(&printable, "\\u%04x", static_cast<unsigned char>(text[1]));
    } else {
      printable += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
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
