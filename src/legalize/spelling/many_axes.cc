// An op on more axes than its kernel takes runs on a view with fewer, whatever sizes are free.
#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

// [all axes before, the axis, all axes after].
Value* AroundAxis(Builder& b, Value* x, int64_t axis) {
  return b.Reshape(x, b.Concat({SizeBetween(b, x, 0, axis), b.Sizes(x, {axis}),
                                SizeBetween(b, x, axis + 1, x->rank())}));
}

// Gives such a view the other axes of `like` again.
Value* WithAxesOf(Builder& b, Value* view, Value* like, int64_t axis) {
  return b.Reshape(view, b.Concat({b.Sizes(like, Iota(0, axis)), b.Sizes(view, {1}),
                                   b.Sizes(like, Iota(axis + 1, like->rank()))}));
}

Value* SoftmaxOfRows(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const int64_t last = x->rank() - 1;
  Value* rows = b.Reshape(x, b.Concat({SizeBetween(b, x, 0, last), b.Sizes(x, {last})}));
  return b.Reshape(b.Op("Softmax", {rows}, {{"axis", 1}}), b.ShapeOf(x));
}

Value* ProductOfOneBatch(const Spelling& s) {
  Builder& b = s.b;
  Values sides = s.node.inputs();
  if (sides[0]->rank() < 2 || sides[1]->rank() < 2) return nullptr;
  const auto batch_of = [&](Value* x) { return b.Sizes(x, Iota(0, x->rank() - 2)); };
  const bool shares_matrix = sides[1]->rank() == 2;
  for (int64_t i = 0; i < 2 && !shares_matrix; ++i)
    sides[i] = b.Expand(sides[i], b.Concat({batch_of(s.input(1 - i)), b.Vector({1, 1})}));
  const auto stacked = [&](Value* x) {
    const int64_t rows = x->rank() - 2;
    return b.Reshape(x, b.Concat({SizeBetween(b, x, 0, rows), b.Sizes(x, {rows, rows + 1})}));
  };
  Value* y = b.Op("MatMul", {stacked(sides[0]), shares_matrix ? sides[1] : stacked(sides[1])});
  return b.Reshape(y, b.Concat({batch_of(sides[0]), b.Sizes(y, {1, 2})}));
}

Value* ReducedAxisByAxis(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const std::optional<Ints> given = ConstantInts(s.input(1));
  // A mean of integers would be rounded more than once.
  if (!given || (s.node.op == "ReduceMean" && !IsFloat(x->dtype()))) return nullptr;
  const Ints axes = NormalizeAxes(*given, x->rank());
  for (const int64_t axis : axes)
    x = WithAxesOf(b, b.Reduce(s.node.op, AroundAxis(b, x, axis), {1}, true), x, axis);
  if (s.node.attributes.GetOr<int64_t>("keepdims", 1) != 0) return x;
  Ints others = Iota(0, x->rank());
  std::erase_if(others, [&](int64_t axis) { return Contains(axes, axis); });
  return b.Reshape(x, b.Sizes(x, others));
}

Value* JoinedViews(const Spelling& s) {
  Values views;
  for (Value* part : s.node.inputs()) views.push_back(AroundAxis(s.b, part, AxisOf(s)));
  return WithAxesOf(s.b, s.b.Concat(views, 1), s.input(0), AxisOf(s));
}

Value* PaddedAxisByAxis(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const int64_t rank = x->rank();
  for (int64_t axis = 0; axis < rank; ++axis) {
    const auto pad = [&](int64_t index) { return b.Slice(s.input(1), 0, index, index + 1); };
    if (ConstantScalar(pad(axis)) == 0 && ConstantScalar(pad(rank + axis)) == 0) continue;
    Value* pads =
        b.Concat({b.Vector({0}), pad(axis), b.Vector({0, 0}), pad(rank + axis), b.Vector({0})});
    Value* view =
        b.Op("Pad", {AroundAxis(b, x, axis), pads, s.node.optional_input(2)}, s.node.attributes);
    x = WithAxesOf(b, view, x, axis);
  }
  return x;
}

}  // namespace

Value* OnFewerAxes(const Spelling& s) {
  const std::string& op = s.node.op;
  if (!IsOneOf(op, {"Concat", "MatMul", "Pad", "Softmax"}) && !IsReduction(op)) return nullptr;
  for (const Value* input : s.node.inputs()) {
    if (input != nullptr && !input->has_rank()) return nullptr;
  }
  const auto exceeds = [&](std::string_view kernel, const Value* x) {
    return x->has_rank() && x->rank() > s.target.kernel(kernel).highest_rank;
  };
  const Value* x = s.input(0);
  if (op == "Softmax") return exceeds(op, x) ? SoftmaxOfRows(s) : nullptr;
  if (op == "Concat") return exceeds("ConcatV2", x) ? JoinedViews(s) : nullptr;
  if (op == "MatMul")
    return exceeds("BatchMatMulV2", s.node.output()) ? ProductOfOneBatch(s) : nullptr;
  if (op != "Pad") return exceeds("Sum", x) ? ReducedAxisByAxis(s) : nullptr;
  return exceeds(s.node.attributes.Has("mode") ? "MirrorPad" : "Pad", x) ? PaddedAxisByAxis(s)
                                                                         : nullptr;
}

}  // namespace tf2onnx
