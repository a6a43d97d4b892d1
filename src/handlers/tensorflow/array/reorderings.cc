// Ops that change the order of the elements along axes.
#include <algorithm>
#include <set>

#include "base/limits.h"
#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Reverses each of `axes` whose entry in `flags` is true.
Value* ReversedWhere(Builder& b, Value* x, const Ints& axes, Value* flags) {
  // Nothing to do if it is empty, and ONNX would infer a size of 1 for a reversed empty axis.
  if (x->has_rank() && std::ranges::any_of(x->dims(), [](const Dim& dim) { return dim.Is(0); })) {
    return x;
  }
  Value* y = b.Slice(x, b.Where(flags, -1, 0), b.Where(flags, kToTheStart, kToTheEnd), axes,
                     b.Where(flags, -1, 1));
  return b.Refine(y, x->type.shape);
}

// For each axis of `x`, sums the `amounts` at the positions where `axes` names that axis.
Value* TotalsByAxis(Builder& b, const Value* x, Value* axes, const Operand& amounts) {
  Value* rank = b.Scalar(DType::kInt64, x->rank());
  Value* named = b.Op("Mod", {b.Int64(axes), b.Max(rank, 1)});
  Value* hits = b.Equal(b.Unsqueeze(b.Iota(rank), {1}), named);
  return b.Reduce("ReduceSum", b.Where(hits, amounts, 0), {1}, false);
}

Ints KnownAxes(NodeContext& node, int64_t input) {
  Ints axes = node.ConstantInts(input, "axes");
  for (int64_t& axis : axes) axis = ResolveAxis(axis, node.input(0));
  return axes;
}

Value* ReverseV2(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (node.input(1)->constant() == nullptr) {
    Value* flags = b.Less(0, TotalsByAxis(b, x, node.input(1), 1));
    return ReversedWhere(b, x, Iota(0, x->rank()), flags);
  }
  const Ints axes = KnownAxes(node, 1);
  if (std::set(axes.begin(), axes.end()).size() < axes.size())
    FailInvalid("it names an axis twice");
  return ReversedWhere(b, x, axes, b.Cast(b.Vector(Ints(axes.size(), 1)), DType::kBool));
}

Value* Reverse(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* flags = node.input_of_rank(1, 1);
  if (x->has_rank()) b.RefineAxis(flags, 0, x->rank());
  const Dim rank = flags->dim(0);
  if (!rank.is_static()) Fail(ErrorKind::kNotStatic, "the rank of its input must be known");
  x = node.input_of_rank(0, rank.value());
  return ReversedWhere(b, x, Iota(0, x->rank()), flags);
}

// Shifts cyclically, as shifted-window attention does.
Value* Roll(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const Shape shape = x->type.shape;
  const bool knows_axes = node.input(2)->constant() != nullptr;
  const Ints axes = knows_axes ? KnownAxes(node, 2) : Iota(0, x->rank());
  if (std::ssize(axes) > kMostUnrolledSteps)
    FailUnsupported("it has more than ", kMostUnrolledSteps, " axes");
  Value* shifts = b.Int64(node.input(1));
  shifts = knows_axes ? b.Reshape(shifts, Ints{std::ssize(axes)})
                      : TotalsByAxis(b, x, node.input(2), shifts);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = axes[i];
    Value* size = b.Sizes(x, {axis});
    Value* split = b.Sub(size, b.Op("Mod", {b.Gather(shifts, b.Vector({i})), b.Max(size, 1)}));
    x = b.Concat({b.Slice(x, split, b.Vector({kToTheEnd}), {axis}),
                  b.Slice(x, b.Vector({0}), split, {axis})},
                 axis);
    b.Refine(x, shape);
  }
  return x;
}

}  // namespace

void RegisterReorderings(Registry& registry) {
  registry.Add("Reverse", Reverse);
  registry.Add("ReverseV2", ReverseV2);
  registry.Add("Roll", Roll);
}

}  // namespace tf2onnx
