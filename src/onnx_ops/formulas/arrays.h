#pragma once

#include "onnx_ops/builder.h"

// Small computations on arrays that both sides of the way back use. Each folds where it can.
namespace tf2onnx {

// With all elements in one axis.
Value* AsVector(Builder& b, Value* x);
// The length of a vector, which must be known.
int64_t LengthOf(const Value* vector);
// A scalar.
Value* SizeAlong(Builder& b, Value* x, int64_t axis);
// The product of the sizes of axes `begin` to `end`, as a vector of one element.
Value* SizeBetween(Builder& b, Value* x, int64_t begin, int64_t end);
// Of int64 sizes, in int32, which is all that TFLite and TensorFlow's converter to it divide.
Value* DividedSizes(Builder& b, Value* sizes, const Ints& divisors);

// Gives a vector the axes that make it broadcast along `axis` of a tensor of this rank.
Value* Along(Builder& b, Value* vector, int64_t axis, int64_t rank);
// Counts negative positions from the end.
Value* Wrapped(Builder& b, Value* positions, Value* size);
// For each of `axes`, a row that says which of `rank` axes it is. They may be known only at run
// time.
Value* AxisMatches(Builder& b, Value* axes, int64_t rank);
// A number for each axis: from `values` for those in `axes`, and `fallback` for the others.
Value* ForEachAxis(Builder& b, Value* values, Value* axes, int64_t rank, const Operand& fallback);

// Pads with `begins` and `ends` from `first_axis` on, and not at all elsewhere.
Value* PaddedFrom(Builder& b, Value* x, int64_t first_axis, Value* begins, Value* ends,
                  Value* fill = nullptr);
Value* Reversed(Builder& b, Value* x, const Ints& axes);
// With `step` - 1 zeros between neighbours.
Value* Spread(Builder& b, Value* x, int64_t axis, int64_t step);
// The order of axes that moves this one to the end.
Ints MovingLast(int64_t axis, int64_t rank);

// What ReduceMax, ReduceMin, ReduceProd or another reduction gives for no elements.
Value* NeutralOf(Builder& b, std::string_view reduction, DType dtype);

}  // namespace tf2onnx
