#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// `x` in the shape `dims`. Null where that shape would have to be computed at run time.
Value* ReshapedTo(Builder& builder, Value* x, const Dims& dims);

// How many axes lie in front of the last ones that hold `count` elements together.
std::optional<int64_t> AxesInFrontOf(const Dim& count, const Dims& dims);

}  // namespace tf2onnx
