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
    text = absl::StripPrefix(bytes, "\xef\xbb\xbf");
    return true;
  }
  rapidjson::MemoryStream source(bytes.data(), bytes.size());
  UnicodeStream wide(source);
  rapidjson::StringBuffer utf8;
  using ToUtf8 = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  bool is_valid = true;
  while (is_valid && wide.Peek() != 0) is_valid = ToUtf8::Transcode(wide, utf8);
  text = utf8.GetString();
  return is_valid && source.Tell() == bytes.size() && bytes.size() % 2 == 0;
}

}  // namespace

bool IsWideText(std::string_view bytes) {
  rapidjson::MemoryStream source(bytes.data(), bytes.size());
  return UnicodeStream(source).GetType() != rapidjson::kUTF8;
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

}  // namespace tf2onnx
