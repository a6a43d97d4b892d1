#pragma once

#include <optional>
#include <string>
#include <string_view>

// Reads text files in the encodings that editors and shells save. Line ends are left as they are.
namespace tf2onnx {

// Whether the first four bytes are those of UTF-16 or UTF-32 text.
bool IsWideText(std::string_view bytes);

// Returns the text as UTF-8, without a byte order mark. Fails on damaged UTF-16 or UTF-32.
std::string DecodeText(std::string_view bytes);
// The same for the start of a file, which may end within a character: it stops at any damage.
std::string DecodeTextStart(std::string_view bytes);
// DecodeText for a file. Its errors name the file.
std::string ReadTextFile(const std::string& path);

// Removes and returns the first character of `text`, if it starts with valid UTF-8.
std::optional<char32_t> TakeCharacter(std::string_view& text);
// Nothing for a surrogate, or a number beyond Unicode.
std::optional<std::string> AsUtf8(char32_t character);

}  // namespace tf2onnx
