#pragma once

#include <optional>
#include <string_view>

namespace tf2onnx {

// Removes the first character of a text that is not empty. Where that is not UTF-8, it removes one
// byte and gives nothing.
std::optional<char32_t> TakeCharacter(std::string_view& text);

}  // namespace tf2onnx
