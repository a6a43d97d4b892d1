#include "base/utf8.h"

#include <array>
#include <bit>

namespace tf2onnx {

std::optional<char32_t> TakeCharacter(std::string_view& text) {
  constexpr std::array<char32_t, 5> kLeastByLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(first));
  text.remove_prefix(1);
  if (length == 0) return first;
  if (length == 1 || length > 4 || length - 1 > text.size()) return std::nullopt;
  char32_t character = first & (0x7f >> length);
  for (const char byte : text.substr(0, length - 1)) {
    if ((byte & 0xc0) != 0x80) return std::nullopt;
    character = character << 6 | (byte & 0x3f);
  }
  const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < kLeastByLength.at(length) || character > 0x10ffff || is_surrogate)
    return std::nullopt;
  text.remove_prefix(length - 1);
  return character;
}

}  // namespace tf2onnx
