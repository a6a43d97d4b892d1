#include "base/printable.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/text_encoding.h"

namespace tf2onnx {
namespace {

bool IsHidden(char32_t character) {
  constexpr auto kRanges = std::to_array<std::pair<char32_t, char32_t>>({
      {0x0000, 0x001f},    // Controls.
      {0x007f, 0x009f},    // More controls, which terminals obey too.
      {0x00ad, 0x00ad},    // Soft hyphen.
      {0x061c, 0x061c},    // Arabic letter mark.
      {0x200b, 0x200f},    // Characters without a width, and direction marks.
      {0x2028, 0x202e},    // Line and paragraph separators, direction embeddings and overrides.
      {0x2060, 0x206f},    // Invisible operators, direction isolates.
      {0xfeff, 0xfeff},    // Byte order mark.
      {0xfff9, 0xfffb},    // Annotations.
      {0xe0000, 0xe007f},  // Tags.
  });
  return std::ranges::any_of(kRanges, [character](const auto& range) {
    return character >= range.first && character <= range.second;
  });
}

}  // namespace

std::string Escaped(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const std::string_view start = text;
    const std::optional<uint32_t> code = TakeCharacter(text);
    if (!code) text.remove_prefix(1);
    if (code && !IsHidden(*code)) {
      escaped += start.substr(0, start.size() - text.size());
    } else if (!code || *code < 0x80) {
      absl::StrAppendFormat(&escaped, "\\x%02x", static_cast<unsigned char>(start[0]));
    } else if (*code <= 0xffff) {
      absl::StrAppendFormat(&escaped, "\\u%04x", *code);
    } else {
      absl::StrAppendFormat(&escaped, "\\U%08x", *code);
    }
  }
  return escaped;
}

std::string EscapedLines(std::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* out, std::string_view line) { *out += Escaped(line); });
}

}  // namespace tf2onnx
