#pragma once

#include <string>
#include <string_view>

// Makes a model's text safe to print: it could otherwise control the terminal, reorder a line, or
// fake a message of ours.
namespace tf2onnx {

// Writes control characters, line breaks, invisible marks and invalid UTF-8 as escapes, such as
// "\x0a" and "\u202e". Escaping twice changes nothing.
std::string Escaped(std::string_view text);

// The same, but keeps "\n". For lines that we have joined ourselves.
std::string EscapedLines(std::string_view text);

}  // namespace tf2onnx
