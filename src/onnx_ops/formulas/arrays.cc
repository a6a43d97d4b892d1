#include "onnx_ops/formulas/arrays.h"

#include <limits>

#include "base/limits.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {

Value* AsVector(Builder& b, Value* x) {
  return x->rank() == 1 ? x : b.Reshape(x, SizeBetween(b, x, 0, x->rank()));
}

int64_t LengthOf(const Value* vector) {
  if (vector->rank() != 1) FailInvalid("expected a vector, got ", ToString(vector->type));
  if (!vector->dim(0).is_static())
    Fail(ErrorKind::kNotStatic, "the length of a list of axes or sizes must be known");
  if (vector->dim(0).value() > kMostDeclaredTensors) FailInvalid("a list of sizes is too long");
  return vector->dim(0).value();
}

Value* SizeAlong(Builder& b, Value* x, int64_t axis) {
  return b.Gather(b.ShapeOf(x), b.Scalar(DType::kInt64, NormalizeAxis(axis, x->rank())));
}

Value* SizeBetween(Builder& b, Value* x, int64_t begin, int64_t end) {
  Value* product = b.Vector({1});
  for (int64_t axis = begin; axis < end; ++axis) product = b.Mul(product, b.Sizes(x, {axis}));
  return product;
}

Value* DividedSizes(Builder& b, Value* sizes, const Ints& divisors) {
  Value* divisor = b.Vector(divisors);
  if (sizes->constant() != nullptr) return b.Div(sizes, divisor);
  return b.Int64(b.Div(b.Cast(sizes, DType::kInt32), b.Cast(divisor, DType::kInt32)));
}

Value* Along(Builder& b, Value* vector, int64_t axis, int64_t rank) {
  if (vector->rank() != 1) FailInvalid("expected a vector, got ", ToString(vector->type));
  return b.Unsqueeze(vector, Iota(1, rank - axis));
}

Value* Wrapped(Builder& b, Value* positions, Value* size) {
  const std::optional<Dims> known = ElementsOf(positions);
  if (known && std::ranges::all_of(*known, &Dim::IsNonNegative)) return positions;
  Value* from_end = b.Add(positions, b.Cast(size, positions->dtype()));
  return b.Where(b.Less(positions, 0), from_end, positions);
}

Value* AxisMatches(Builder& b, Value* axes, int64_t rank) {
  if (const std::optional<Ints> known = ConstantInts(axes)) {
    if (NormalizeAxes(*known, rank).size() != known->size()) FailInvalid("it names an axis twice");
  }
  Value* wrapped = Wrapped(b, b.Int64(axes), b.Scalar(DType::kInt64, rank));
  return b.Equal(b.Unsqueeze(wrapped, {1}), b.Vector(Iota(0, rank)));
}

Value* ForEachAxis(Builder& b, Value* values, Value* axes, int64_t rank, const Operand& fallback) {
  const int64_t count = LengthOf(axes);
  if (LengthOf(values) != count) FailInvalid("it has ", count, " axes, but not as many numbers");
  Value* numbers = b.Unsqueeze(b.Vector(Iota(1, count + 1)), {1});
  Value* places = b.Mul(b.Int64(AxisMatches(b, axes, rank)), numbers);
  Value* first = AsVector(b, b.Scalar(values->dtype(), fallback));
  return b.Gather(b.Concat({first, values}), b.Reduce("ReduceSum", places, {0}, false));
}

Value* PaddedFrom(Builder& b, Value* x, int64_t first_axis, Value* begins, Value* ends,
                  Value* fill) {
  Value* before = b.Vector(Ints(first_axis));
  Value* after = b.Vector(Ints(x->rank() - first_axis - LengthOf(begins)));
  return b.Pad(x, b.Concat({before, begins, after, before, ends, after}), fill);
}

Value* Reversed(Builder& b, Value* x, const Ints& axes) {
  const auto each = [&](int64_t number) { return b.Vector(Ints(axes.size(), number)); };
  return b.Slice(x, each(-1), each(kToTheStart), axes, each(-1));
}

Value* Spread(Builder& b, Value* x, int64_t axis, int64_t step) {
  if (step == 1) return x;
  Value* size = SizeAlong(b, x, axis);
  Value* places = b.Iota(b.Add(b.Mul(b.Sub(size, 1), step), 1));
  Value* sources = DividedSizes(b, places, {step});
  sources = b.Where(b.Equal(b.Mul(sources, step), places), sources, size);
  return b.Gather(PaddedFrom(b, x, axis, b.Vector({0}), b.Vector({1})), sources, axis);
}

Value* SwapLastAxes(Builder& b, Value* x) {
  if (x->rank() < 2) FailInvalid("it needs matrices, but is given ", ToString(x->type));
  Ints perm = Iota(0, x->rank());
  std::swap(perm[x->rank() - 1], perm[x->rank() - 2]);
  return b.Transpose(x, perm);
}

Ints MovingLast(int64_t axis, int64_t rank) {
  Ints order = Iota(0, rank);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

Value* NeutralOf(Builder& b, std::string_view reduction, DType dtype) {
  const bool is_max = reduction == "ReduceMax";
  if (!is_max && reduction != "ReduceMin") return b.Scalar(dtype, int{reduction == "ReduceProd"});
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (IsFloat(dtype)) return b.Scalar(dtype, is_max ? -kInfinite : kInfinite);
  if (!IsSigned(dtype)) return b.Scalar(dtype, is_max ? 0 : -1);
  const int64_t largest = std::numeric_limits<int64_t>::max() >> (64 - 8 * SizeOf(dtype));
  return b.Scalar(dtype, is_max ? -largest - 1 : largest);
}

}  // namespace tf2onnx
