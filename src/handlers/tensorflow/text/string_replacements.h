#pragma once

#include <string>

#include "handlers/node_context.h"

namespace tf2onnx {

// What TensorFlow splits at and strips.
inline constexpr char kAsciiWhitespace[] = "\t\n\v\f\r ";

// Replaces each of these bytes in the strings of a vector.
Value* WithBytesReplaced(NodeContext& node, Value* texts, const std::string& bytes,
                         const std::string& replacement);

}  // namespace tf2onnx
