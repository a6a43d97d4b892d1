#pragma once

#include <string>

#include "handlers/tensorflow/text/text_rows.h"

// The string ops of onnxruntime-extensions that agree with TensorFlow's, for text without a NUL.
namespace tf2onnx {

// Whether the opset lacks StringSplit, and the extensions may stand in.
bool SplitsWithExtensions(const NodeContext& node);

// Splits at each of the bytes, or into bytes if there are none. An empty string gives no pieces.
TextRows ExtensionSplit(NodeContext& node, Value* texts, const std::string& bytes, bool skip_empty);
TextRows ExtensionCharacters(NodeContext& node, Value* texts);
// Both it and TensorFlow use RE2. The pattern and the rewrite hold one string each.
Value* ExtensionReplace(NodeContext& node, Value* texts, Value* pattern, Value* rewrite,
                        bool replaces_all);

}  // namespace tf2onnx
