#pragma once

#include <string>

#include "ir/dtype.h"
#include "keras_ops/python_json.h"

namespace tf2onnx {

// What a layer's `dtype` setting says.
struct DTypePolicy {
  // A layer casts its float inputs and weights to this.
  DType compute = DType::kFloat32;
  // The type of its weights, which differs under mixed precision.
  DType variable = DType::kFloat32;
  // Empty, or a mode such as "int8" or "gptq".
  std::string quantization;
  // The number after the mode: the 4 bits in "gptq/4/128", or the block size in "int4/32".
  int64_t mode_parameter = 0;

  bool operator==(const DTypePolicy&) const = default;
};

// Takes a name such as "mixed_float16", a policy object, or null for float32.
DTypePolicy ParseDTypePolicy(const KerasJson& setting);

}  // namespace tf2onnx
