#pragma once

#include "base/json.h"
#include "ir/attribute.h"

// From the text of a patch file to values. Each fails with the reason alone; the caller says where.
namespace tf2onnx {

// A key that an object has twice is an error.
Json ParseJson(std::string_view text);

// A scalar, or lists of any depth.
Tensor TensorFromJson(const Json& json, DType dtype);

// A value of the same type as `current`.
Attribute AttributeFromJson(const Json& json, const Attribute& current);

}  // namespace tf2onnx
