#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

struct Accumulation {
  // Each result leaves out its own element.
  bool exclusive = false;
  bool reverse = false;
};

Value* RunningProduct(Builder& b, Value* x, int64_t axis, Accumulation how);

}  // namespace tf2onnx
