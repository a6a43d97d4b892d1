#pragma once

#include <string>
#include <string_view>

// Text files as editors and shells save them. Line ends are left as they are.
namespace tf2onnx {

// Whether it is UTF-16 or UTF-32, by its byte order mark or its first characters.
bool IsWideText(std::string_view bytes);

// As UTF-8, without the byte order mark.
std::string DecodeText(std::string_view bytes);

// A file's content, decoded. Its errors name the file.
std::string ReadTextFile(const std::string& path);

}  // namespace tf2onnx
