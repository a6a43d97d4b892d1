#include "onnx_ops/formulas/running_totals.h"

#include "ir/axes.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {

// Combines the elements in order, as TensorFlow does. In another order, a partial product could
// overflow and turn a 0 into NaN.
Value* Accumulate(Builder& b, Value* x, int64_t axis, Accumulation how, Combine combine,
                  const Operand& neutral) {
  const int64_t rank = x->rank();
  if (x->dim(axis).Is(0)) return x;
  Ints to_front = Iota(0, rank);
  std::swap(to_front[0], to_front[axis]);
  const auto in_order = [&](Value* rows) { return how.reverse ? Reversed(b, rows, {0}) : rows; };
  Value* rows = in_order(b.Transpose(InWorkingPrecision(b, x), to_front));
  // Prepends a neutral row. The exclusive form starts with it, and an empty axis still gets one
  // step.
  Value* first = b.Scalar(rows->dtype(), neutral);
  if (rank > 1) first = b.Expand(first, RowShape(b, rows));
  rows = b.Concat({b.Unsqueeze(first, {0}), rows});
  const LoopBody step = [&](Builder& in, Value* i, const Values& carried) {
    Value* total = combine(in, carried[0], in.Gather(rows, i));
    return LoopStep{{total}, {total}};
  };
  Value* totals = RepeatSteps(b, RowCount(b, rows), {first}, step)[1];
  totals = how.exclusive ? b.Slice(totals, 0, 0, -1) : b.Slice(totals, 0, 1, kToTheEnd);
  return b.Refine(b.Cast(b.Transpose(in_order(totals), to_front), x->dtype()), x->type.shape);
}

Value* RunningProduct(Builder& b, Value* x, int64_t axis, Accumulation how) {
  return Accumulate(
      b, x, axis, how, [](Builder& in, Value* p, Value* q) { return in.Mul(p, q); }, 1);
}

}  // namespace tf2onnx
