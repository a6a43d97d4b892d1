#include "base/text_encoding.h"

#include <simdutf.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/mapped_file.h"

namespace tf2onnx {
namespace {

// Copies the bytes into aligned code units. We run only on little-endian processors.
template <typename Unit>
std::basic_string<Unit> UnitsOf(std::string_view bytes, bool is_big_endian = false) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  char* const first = reinterpret_cast<char*>(units.data());
  const size_t size = bytes.copy(first, units.size() * sizeof(Unit));
  for (size_t i = 0; is_big_endian && i < size; i += sizeof(Unit)) {
    std::reverse(first + i, first + i + sizeof(Unit));
  }
  return units;
}

simdutf::encoding_type EncodingOf(std::string_view bytes) {
  const simdutf::encoding_type marked = simdutf::BOM::check_bom(bytes.data(), bytes.size());
  // UTF-16 needs no byte order mark if it starts with four ASCII characters.
  const std::u16string start = UnitsOf<char16_t>(bytes.substr(0, 8));
  if (start.size() < 4 || start.find(u'\0') != std::u16string::npos) return marked;
  if (simdutf::validate_utf16le_as_ascii(start)) return simdutf::UTF16_LE;
  return simdutf::validate_utf16be_as_ascii(start) ? simdutf::UTF16_BE : marked;
}

bool IsUtf32(simdutf::encoding_type encoding) {
  return encoding == simdutf::UTF32_LE || encoding == simdutf::UTF32_BE;
}

// Removes the valid text from the front of `bytes`, and returns it as UTF-8.
std::string TakeText(std::string_view& bytes) {
  const simdutf::encoding_type encoding = EncodingOf(bytes);
  const bool is_wide = IsWideText(bytes);
  bytes.remove_prefix(
      simdutf::BOM::bom_byte_size(simdutf::BOM::check_bom(bytes.data(), bytes.size())));
  if (!is_wide) return std::string(std::exchange(bytes, {}));
  std::string text(bytes.size() * 3 / 2, '\0');
  if (IsUtf32(encoding)) {
    std::u32string units = UnitsOf<char32_t>(bytes, encoding == simdutf::UTF32_BE);
    units.resize(simdutf::validate_utf32_with_errors(units).count);
    text.resize(simdutf::convert_valid_utf32_to_utf8(units, text));
    bytes.remove_prefix(units.size() * sizeof(char32_t));
  } else {
    std::u16string units = UnitsOf<char16_t>(bytes, encoding == simdutf::UTF16_BE);
    units.resize(simdutf::validate_utf16_with_errors(units).count);
    text.resize(simdutf::convert_valid_utf16_to_utf8(units, text));
    bytes.remove_prefix(units.size() * sizeof(char16_t));
  }
  return text;
}

}  // namespace

bool IsWideText(std::string_view bytes) {
  const simdutf::encoding_type encoding = EncodingOf(bytes);
  return encoding != simdutf::unspecified && encoding != simdutf::UTF8;
}

std::string DecodeText(std::string_view bytes) {
  std::string_view rest = bytes;
  std::string text = TakeText(rest);
  if (rest.empty()) return text;
  FailInvalid("the ", IsUtf32(EncodingOf(bytes)) ? "UTF-32" : "UTF-16", " text is damaged at byte ",
              bytes.size() - rest.size(), "; save it again as UTF-8");
}

std::string DecodeTextStart(std::string_view bytes) { return TakeText(bytes); }

std::string ReadTextFile(const std::string& path) {
  const auto file = MappedFile::Open(path);
  try {
    return DecodeText(file->bytes());
  } catch (const Error& error) {
    FailInvalid(path, ": ", error.what());
  }
}

std::u32string TakeCharacters(std::string_view& text) {
  const std::string_view valid = text.substr(0, simdutf::validate_utf8_with_errors(text).count);
  text.remove_prefix(valid.size());
  std::u32string characters(valid.size(), 0);
  characters.resize(simdutf::convert_valid_utf8_to_utf32(valid, characters));
  return characters;
}

}  // namespace tf2onnx
