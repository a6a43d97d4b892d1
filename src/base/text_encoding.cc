#include "base/text_encoding.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/mapped_file.h"

namespace tf2onnx {
namespace {

// Finds the encoding by itself, and skips a byte order mark.
using UnicodeStream = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

// Sets `text` to all that precedes the first damage, and returns whether there was none.
bool Decode(std::string_view bytes, std::string& text) {
  // Protobuf's text format allows any bytes in strings and comments, so UTF-8 is not checked.
  if (!IsWideText(bytes)) {
    // An empty UTF-16 file is too short for the stream to see its mark.
    text = bytes == "\xff\xfe" ? "" : absl::StripPrefix(bytes, "\xef\xbb\xbf");
    return true;
  }
  rapidjson::MemoryStream source(bytes.data(), bytes.size());
  UnicodeStream wide(source);
  rapidjson::StringBuffer utf8;
  using ToUtf8 = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  bool is_valid = true;
  while (is_valid && wide.Peek() != 0) is_valid = ToUtf8::Transcode(wide, utf8);
  text = utf8.GetString();
  const size_t unit = wide.GetType() >= rapidjson::kUTF32LE ? 4 : 2;
  return is_valid && source.Tell() == bytes.size() && bytes.size() % unit == 0;
}

}  // namespace

bool IsWideText(std::string_view bytes) {
  rapidjson::MemoryStream source(bytes.data(), bytes.size());
  const UnicodeStream text(source);
  if (text.HasBOM()) return text.GetType() != rapidjson::kUTF8;
  // Many binary files start with a small number, which looks like UTF-32 without a mark.
  return text.GetType() == rapidjson::kUTF16LE || text.GetType() == rapidjson::kUTF16BE;
}

std::string DecodeText(std::string_view bytes) {
  std::string text;
  if (Decode(bytes, text)) return text;
  FailInvalid("the UTF-16 or UTF-32 text is damaged in line ", std::ranges::count(text, '\n') + 1,
              "; save it again as UTF-8");
}

std::string DecodeTextStart(std::string_view bytes) {
  std::string text;
  Decode(bytes, text);
  return text;
}

std::string ReadTextFile(const std::string& path) {
  const auto file = MappedFile::Open(path);
  try {
    return DecodeText(file->bytes());
  } catch (const Error& error) {
    FailInvalid(path, ": ", error.what());
  }
}

std::optional<char32_t> TakeCharacter(std::string_view& text) {
  rapidjson::MemoryStream source(text.data(), text.size());
  unsigned character = 0;
  if (text.empty() || !rapidjson::UTF8<>::Decode(source, &character)) return std::nullopt;
  text.remove_prefix(source.Tell());
  return character;
}

std::optional<std::string> AsUtf8(char32_t character) {
  if (character > 0x10ffff || (character >= 0xd800 && character < 0xe000)) return std::nullopt;
  rapidjson::StringBuffer utf8;
  rapidjson::UTF8<>::Encode(utf8, character);
  return std::string(utf8.GetString(), utf8.GetSize());
}

}  // namespace tf2onnx
