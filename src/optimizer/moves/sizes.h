#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

inline constexpr int64_t kMostGpuAxes = 4;

// Whether the value is a tensor of known rank that has no fixed size of 0.
bool IsPlainTensor(const Value* x);
// The uses of its elements, and not only of its Shape. The count stops at 2.
int64_t CountReaders(const Value* x);
int64_t CountFreeSizes(const Dims& dims);

// `a` divided by `b`. Unknown unless that is proven to leave no remainder.
Dim ExactQuotient(const Dim& a, const Dim& b);

// Reshapes `x` to `dims`. If several of them are free, each must follow from a size of `x`.
// Otherwise, and for a null `x`, the result is null.
Value* InShape(Builder& b, Value* x, const Dims& dims);

// Where a rewrite left a tensor that is computed only for its Shape, takes the sizes from above it.
void ReadSizesFromNeededTensors(Graph& graph);

}  // namespace tf2onnx
