#include "onnx_ops/formulas/axis_lists.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {

void RequireDistinctAxes(const Ints& axes, int64_t rank, std::string_view what) {
  const auto exists = [&](int64_t axis) { return axis >= 0 && axis < rank; };
  if (!std::ranges::all_of(axes, exists) || NormalizeAxes(axes, rank).size() != axes.size())
    FailInvalid("its ", what, " ", ToString(axes), " are not distinct axes of rank ", rank);
}

void RequireNumbers(const Ints& numbers, int64_t count, int64_t least, std::string_view what) {
  const auto fits = [&](int64_t number) { return number >= least && number <= INT32_MAX; };
  if (std::ssize(numbers) != count || !std::ranges::all_of(numbers, fits))
    FailInvalid("its ", what, " ", ToString(numbers), " can't apply to ", count, " axes");
}

Value* NumberPerAxis(Builder& b, Value* vector, int64_t count) {
  if (!IsInteger(vector->dtype()) || !Compatible(vector->type.shape, Dims{count}))
    FailInvalid("expected an integer for each of ", count, " axes, got ", ToString(vector->type));
  return b.Int64(b.Refine(vector, Dims{count}));
}

Dims KnownNumbers(const Value* vector) {
  return ElementsOf(vector).value_or(Dims(LengthOf(vector)));
}

}  // namespace tf2onnx
