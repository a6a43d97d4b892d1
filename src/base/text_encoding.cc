#include "base/text_encoding.h"

#include <iconv.h>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/mapped_file.h"

namespace tf2onnx {
namespace {

using namespace std::string_view_literals;

// Whether the first characters are ASCII text, each with a zero byte at `zero_place`.
bool StartsWithPaddedAscii(std::string_view bytes, size_t zero_place) {
  constexpr size_t kSampleBytes = 8;
  if (bytes.size() < kSampleBytes) return false;
  for (size_t i = 0; i < kSampleBytes; ++i) {
    const bool is_text = absl::ascii_isprint(bytes[i]) || absl::ascii_isspace(bytes[i]);
    if (i % 2 == zero_place ? bytes[i] != '\0' : !is_text) return false;
  }
  return true;
}

const char* WideEncodingOf(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return "UTF-16";
  if (StartsWithPaddedAscii(bytes, 1)) return "UTF-16LE";
  if (StartsWithPaddedAscii(bytes, 0)) return "UTF-16BE";
  return nullptr;
}

std::string ToUtf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    FailInvalid("this system can't decode ", encoding, "; save the file as UTF-8");
  }
  std::string text(bytes.size() * 2, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) {
    FailInvalid("the ", encoding, " text is damaged at byte ", bytes.size() - in_left,
                "; save it again as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

bool IsWideText(std::string_view bytes) { return WideEncodingOf(bytes) != nullptr; }

std::string DecodeText(std::string_view bytes) {
  if (const char* encoding = WideEncodingOf(bytes)) return ToUtf8(bytes, encoding);
  return std::string(absl::StripPrefix(bytes, "\xef\xbb\xbf"));
}

std::string ReadTextFile(const std::string& path) {
  const auto file = MappedFile::Open(path);
  try {
    return DecodeText(file->bytes());
  } catch (const Error& error) {
    FailInvalid(path, ": ", error.what());
  }
}

}  // namespace tf2onnx
