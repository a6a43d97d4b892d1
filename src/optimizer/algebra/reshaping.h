#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Reshapes `x` to `dims`. Returns null if that shape would have to be computed at run time.
Value* ReshapedTo(Builder& builder, Value* x, const Dims& dims);

// Finds the last axes whose sizes multiply to `count`, and returns how many axes precede them.
std::optional<int64_t> AxesInFrontOf(const Dim& count, const Dims& dims);

// Whether the node is a Transpose that ONNX Runtime merges into a MatMul below it: one that swaps
// the last two axes, or moves the first axis behind the batch axes. The merged kernel leaves its
// result unwritten if the summed axis is empty. False for null.
bool IsMergedTranspose(const Node* node);

}  // namespace tf2onnx
