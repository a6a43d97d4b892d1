#pragma once

#include "onnx_ops/builder.h"

// Reading and writing one window of a tensor. As in XLA, a start is clamped so that the whole
// window lies inside. `starts` and `sizes` are integer vectors with a number for each axis.
namespace tf2onnx {

Value* DynamicSlice(Builder& b, Value* x, Value* starts, Value* sizes);
// Copies `x` once. The indices grow with the update only.
Value* DynamicUpdateSlice(Builder& b, Value* x, Value* update, Value* starts);

// The last axis of `starts` runs over `axes`. `sizes` has a number for every axis of `x`.
Value* ClampedStarts(Builder& b, Value* x, const Ints& axes, Value* starts, Value* sizes);

// The coordinates of all points of some windows. `starts` is [batch..., columns], and the result is
// [batch..., lengths..., columns]. Each of `lengths` counts up one of the `spanned` columns.
Value* PointsOfWindows(Builder& b, Value* starts, const Ints& spanned, Value* lengths);

// The axes along which a window of these sizes may leave a part of `x` out. Fails if it can't fit.
Ints PartlyCoveredAxes(const Value* x, const Dims& sizes);
// These sizes, without those that could be negative.
Dims SizesAmong(Dims numbers);

}  // namespace tf2onnx
