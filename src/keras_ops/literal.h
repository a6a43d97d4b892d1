#pragma once

#include <optional>

#include "ir/tensor.h"
#include "keras_ops/python_json.h"

namespace tf2onnx {

// A Python number, bool or text, or lists of those that are equally long, as a tensor. Without a
// `dtype` it is bool, int32, int64, float32 or string. Nothing for other JSON, or where the values
// are not of that type.
std::optional<Tensor> LiteralTensor(const KerasJson& json, DType dtype = DType::kUnknown);

}  // namespace tf2onnx
