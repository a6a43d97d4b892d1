#pragma once

#include <string_view>

#include "onnx_ops/builder.h"

// Checks of the lists that XLA's ops take. `what` names a list in the message.
namespace tf2onnx {

// Fails unless the axes are distinct, and each is from 0 to `rank` - 1.
void RequireDistinctAxes(const Ints& axes, int64_t rank, std::string_view what);
// Fails unless there are `count` numbers, each at least `least` and within int32.
void RequireNumbers(const Ints& numbers, int64_t count, int64_t least, std::string_view what);
// The vector as int64. Fails unless it can have `count` elements.
Value* NumberPerAxis(Builder& b, Value* vector, int64_t count);
// What is known of the elements of such a vector.
Dims KnownNumbers(const Value* vector);

}  // namespace tf2onnx
