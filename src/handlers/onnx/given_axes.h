#pragma once

#include <functional>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Builds an op whose axis is a scalar input, which counts from the end of `rank` axes if it is
// negative. An axis that is not constant costs a branch for each of the `allowed`.
Value* AlongGivenAxis(Builder& b, Value* axis, int64_t rank, const Ints& allowed,
                      const std::function<Value*(Builder&, int64_t axis)>& build);

}  // namespace tf2onnx
