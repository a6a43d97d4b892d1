#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Reshapes `x` to `dims`. Returns null if that shape would have to be computed at run time.
Value* ReshapedTo(Builder& builder, Value* x, const Dims& dims);

// Finds the last axes whose sizes multiply to `count`, and returns how many axes precede them.
std::optional<int64_t> AxesInFrontOf(const Dim& count, const Dims& dims);

}  // namespace tf2onnx
