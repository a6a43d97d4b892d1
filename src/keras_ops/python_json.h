#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

// JSON as Python writes it, where a number may be a bare NaN, Infinity or -Infinity.
namespace tf2onnx {

// Unlike our Json, it finds a key in a large object quickly. Keys are sorted, as Keras sorts them.
using KerasJson = nlohmann::json;

// A FeatureSpace stores its weights in the order of its features, which sorted keys lose. So
// parsing gives each feature this key, with its place in the text.
inline constexpr const char* kFeatureOffset = "__offset__";

// Fails on text that is no JSON, or that nests deeper than kDeepestJson.
KerasJson ParsePythonJson(std::string_view text);
// Text that ParsePythonJson() reads back whole.
std::string DumpPythonJson(KerasJson json);

// Null where `json` is no object, or has no such member.
const KerasJson& MemberOrNull(const KerasJson& json, std::string_view key);

}  // namespace tf2onnx
