#pragma once

#include <string>
#include <string_view>

#include "ir/type.h"
#include "keras_ops/python_json.h"

// How Keras writes the Python values that JSON has no form for.
namespace tf2onnx {

// Empty where the member is no text.
std::string TextOf(const KerasJson& json, std::string_view key);

// The list inside a tuple, a shape or an array; null for any other value.
const KerasJson* ItemsOfTagged(const KerasJson& json);

// A list of sizes, with None for a free one. The rank is unknown for any other value.
Shape ShapeFrom(const KerasJson& sizes);

// With each of those as a plain list.
KerasJson WithPlainValues(const KerasJson& json);

}  // namespace tf2onnx
