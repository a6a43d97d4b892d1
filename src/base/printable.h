#pragma once

#include <string>
#include <string_view>

// A model's text must not drive a terminal, reorder a line, or pass for a line of ours.
namespace tf2onnx {

// With control characters, line breaks, invisible marks and bytes that are not UTF-8 spelled out,
// as "\x0a" and "\u202e". Escaping twice changes nothing.
std::string Escaped(std::string_view text);

// The same, but "\n" stays: for lines that we have put together.
std::string EscapedLines(std::string_view text);

}  // namespace tf2onnx
