#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

struct Accumulation {
  // Each result leaves out its own element.
  bool exclusive = false;
  bool reverse = false;
};

using Combine = Value* (*)(Builder&, Value*, Value*);

Value* Accumulate(Builder& b, Value* x, int64_t axis, Accumulation how, Combine combine,
                  const Operand& neutral);
Value* RunningProduct(Builder& b, Value* x, int64_t axis, Accumulation how);

}  // namespace tf2onnx
