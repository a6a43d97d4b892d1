#pragma once

#include "onnx_ops/builder.h"

// Small computations on arrays. Each gives a constant where its inputs are known.
namespace tf2onnx {

// Flattens `x` to one axis.
Value* AsVector(Builder& b, Value* x);
// The length of a vector. Fails where it is not known.
int64_t LengthOf(const Value* vector);
// The size of one axis, as a scalar.
Value* SizeAlong(Builder& b, Value* x, int64_t axis);
// The product of the sizes of axes `begin` to `end`, as a vector of one element.
Value* SizeBetween(Builder& b, Value* x, int64_t begin, int64_t end);
// Divides int64 sizes. It computes in int32, as TFLite has no division of int64.
Value* DividedSizes(Builder& b, Value* sizes, const Ints& divisors);

// Gives a vector the axes that make it broadcast along `axis` of a tensor of this rank.
Value* Along(Builder& b, Value* vector, int64_t axis, int64_t rank);
// Adds `size` to the negative positions, which count from the end.
Value* Wrapped(Builder& b, Value* positions, Value* size);
// A bool matrix whose element [i, j] says whether axes[i] is axis j. `axes` need not be constant.
Value* AxisMatches(Builder& b, Value* axes, int64_t rank);
// A number for each axis: from `values` for those in `axes`, and `fallback` for the others.
Value* ForEachAxis(Builder& b, Value* values, Value* axes, int64_t rank, const Operand& fallback);

// Pads the axes from `first_axis` on, one for each element of `begins` and `ends`.
Value* PaddedFrom(Builder& b, Value* x, int64_t first_axis, Value* begins, Value* ends,
                  Value* fill = nullptr);
Value* Reversed(Builder& b, Value* x, const Ints& axes);
// Puts `step` - 1 zeros between neighbours along `axis`.
Value* Spread(Builder& b, Value* x, int64_t axis, int64_t step);
// Transposes each matrix.
Value* SwapLastAxes(Builder& b, Value* x);
// The permutation that moves `axis` to the end.
Ints MovingLast(int64_t axis, int64_t rank);

// The scalar that a reduction such as "ReduceMax" gives for no elements, and so ignores as padding.
Value* NeutralOf(Builder& b, std::string_view reduction, DType dtype);

}  // namespace tf2onnx
