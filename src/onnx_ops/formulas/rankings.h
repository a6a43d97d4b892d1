#pragma once

#include "onnx_ops/builder.h"

// Choosing and ordering elements in an export, with the ops of opaque_ops.h.
namespace tf2onnx {

// A row of int64 coordinates for each flag that is set.
Value* TruePlaces(Builder& b, Value* flags);
// The same for a vector of flags, as a vector.
Value* SetFlags(Builder& b, Value* flags);

// The int32 positions of the `count` largest or smallest keys of a vector, or of all for null. The
// most extreme comes first, and equal keys keep their order.
Value* LargestFirst(Builder& b, Value* keys, Value* count = nullptr);
Value* SmallestFirst(Builder& b, Value* keys, Value* count = nullptr);

}  // namespace tf2onnx
