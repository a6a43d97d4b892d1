#include "onnx_ops/formulas/dynamic_slices.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/formulas/axis_lists.h"

namespace tf2onnx {

Ints PartlyCoveredAxes(const Value* x, const Dims& sizes) {
  Ints axes;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    const Dim& size = sizes.at(axis);
    const Dim& whole = x->dim(axis);
    if (size.is_static() &&
        (size.value() < 0 || (whole.is_static() && size.value() > whole.value())))
      FailInvalid("a window of ", ToString(Shape(sizes)), " does not fit ", ToString(x->type));
    if (!size.SameAs(whole)) axes.push_back(axis);
  }
  return axes;
}

Dims SizesAmong(Dims numbers) {
  std::ranges::replace_if(numbers, [](const Dim& each) { return !each.IsNonNegative(); }, Dim());
  return numbers;
}

Value* ClampedStarts(Builder& b, Value* x, const Ints& axes, Value* starts, Value* sizes) {
  return b.Max(b.Min(starts, b.Sub(b.Sizes(x, axes), b.Gather(sizes, b.Vector(axes)))), 0);
}

Value* PointsOfWindows(Builder& b, Value* starts, const Ints& spanned, Value* lengths) {
  const int64_t count = std::ssize(spanned);
  Value* offsets = nullptr;
  for (int64_t i = 0; i < count; ++i) {
    Ints direction(starts->dim(-1).value());
    direction.at(spanned[i]) = 1;
    Value* steps = b.Iota(b.Gather(lengths, b.Scalar(DType::kInt64, i)));
    steps = b.Mul(b.Unsqueeze(steps, Iota(1, count - i + 1)), b.Vector(direction));
    offsets = offsets != nullptr ? b.Add(offsets, steps) : steps;
  }
  if (offsets == nullptr) return starts;
  const int64_t batch_rank = starts->rank() - 1;
  if (batch_rank > 0) starts = b.Unsqueeze(starts, Iota(batch_rank, batch_rank + count));
  return b.Add(starts, offsets);
}

Value* DynamicSlice(Builder& b, Value* x, Value* starts, Value* sizes) {
  starts = NumberPerAxis(b, starts, x->rank());
  sizes = NumberPerAxis(b, sizes, x->rank());
  const Dims known = KnownNumbers(sizes);
  const Ints axes = PartlyCoveredAxes(x, known);
  if (axes.empty()) return x;
  Value* begins = ClampedStarts(b, x, axes, b.Gather(starts, b.Vector(axes)), sizes);
  Value* ends = b.Add(begins, b.Gather(sizes, b.Vector(axes)));
  return b.Refine(b.Slice(x, begins, ends, axes), SizesAmong(known));
}

Value* DynamicUpdateSlice(Builder& b, Value* x, Value* update, Value* starts) {
  if (update->dtype() != x->dtype() || update->rank() != x->rank())
    FailInvalid("it can't write ", ToString(update->type), " into ", ToString(x->type));
  starts = NumberPerAxis(b, starts, x->rank());
  const Ints partial = PartlyCoveredAxes(x, update->dims());
  if (partial.empty()) return update;
  if (ElementCount(update->dims()).Is(0)) return x;
  // The axes behind these are written whole, as blocks.
  const Ints axes = Iota(0, partial.back() + 1);
  Value* first = ClampedStarts(b, x, axes, b.Gather(starts, b.Vector(axes)), b.ShapeOf(update));
  return b.Op("ScatterND", {x, PointsOfWindows(b, first, axes, b.Sizes(update, axes)), update});
}

}  // namespace tf2onnx
