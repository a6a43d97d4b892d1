#include "onnx_ops/formulas/general_pads.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/axis_lists.h"

namespace tf2onnx {
namespace {

Value* WithInterior(Builder& b, Value* x, Value* fill, int64_t axis, int64_t count) {
  Value* padded =
      PaddedFrom(b, b.Unsqueeze(x, {axis + 1}), axis + 1, b.Vector({0}), b.Vector({count}), fill);
  Ints factors(x->rank(), 1);
  factors[axis] = count + 1;
  return b.Slice(b.Reshape(padded, b.Mul(b.ShapeOf(x), b.Vector(factors))), axis, 0, -count);
}

}  // namespace

std::optional<Ints> GeneralPadding::ConstantEdges() const {
  const std::optional<Ints> begins = ConstantInts(low);
  const std::optional<Ints> ends = ConstantInts(high);
  if (!begins || !ends) return std::nullopt;
  Ints edges = Chained({*begins, *ends});
  RequireNumbers(edges, 2 * std::ssize(interior), INT32_MIN, "pads");
  return edges;
}

bool GeneralPadding::HasInterior() const { return interior != Ints(interior.size(), 0); }

Value* GeneralPad(Builder& b, Value* x, Value* fill, const GeneralPadding& padding,
                  int64_t first_axis) {
  const Ints axes = Iota(first_axis, x->rank());
  const int64_t count = std::ssize(axes);
  if (fill->dtype() != x->dtype())
    FailInvalid("it can't pad ", ToString(x->type), " with ", ToString(fill->type));
  RequireNumbers(padding.interior, count, 0, "interior pads");
  Value* low = NumberPerAxis(b, padding.low, count);
  Value* high = NumberPerAxis(b, padding.high, count);
  if (count == 0) return x;
  for (int64_t i = 0; i < count; ++i) {
    if (padding.interior[i] > 0) x = WithInterior(b, x, fill, axes[i], padding.interior[i]);
  }
  const Dims edges = padding.ConstantEdges() ? ToDims(*padding.ConstantEdges())
                                             : Chained({KnownNumbers(low), KnownNumbers(high)});
  if (std::ranges::all_of(edges, &Dim::IsNonNegative))
    return PaddedFrom(b, x, first_axis, low, high, fill);

  // One side may remove what the other adds, which ONNX's Pad does not allow.
  Dims result = x->dims();
  for (int64_t i = 0; i < count; ++i) {
    Dim& size = result[axes[i]];
    size = size + edges[i] + edges[count + i];
    if (!size.is_static()) size = Dim();
    if (size.is_static() && size.value() < 0) size = 0;
  }
  x = PaddedFrom(b, x, first_axis, b.Max(low, 0), b.Max(high, 0), fill);
  Value* ends = b.Max(b.Add(b.Sizes(x, axes), b.Min(high, 0)), 0);
  return b.Refine(b.Slice(x, b.Max(b.Sub(0, low), 0), ends, axes), result);
}

}  // namespace tf2onnx
