#include "handlers/onnx/arguments.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/rankings.h"

namespace tf2onnx {
namespace {

// The order of a matrix's rows, by one stable sort for each column, from the last to the first.
Value* OrderOfRows(Builder& b, Value* rows) {
  Value* columns = Reversed(b, b.Transpose(rows, {1, 0}), {0});
  const auto step = [&](Builder& in, Value* turn, const Values& carried) {
    Value* keys = in.Gather(in.Gather(columns, turn), carried[0]);
    return LoopStep{{in.Gather(carried[0], SmallestFirst(in, keys))}};
  };
  return RepeatSteps(b, SizeAlong(b, rows, 1), {b.Iota(SizeAlong(b, rows, 0))}, step)[0];
}

Values Unique(NodeContext& node) {
  Builder& b = node.builder();
  if (node.input(0)->dtype() == DType::kString) FailUnsupported("strings are not supported");
  Value* x = node.has_attr("axis") ? node.input(0) : AsVector(b, node.input(0));
  const int64_t axis = node.has_attr("axis") ? node.axis() : 0;
  const int64_t rank = x->rank();
  Value* count = b.Sizes(x, {axis});
  Value* rows = b.Transpose(x, MovingLast(axis, rank));
  rows = b.Transpose(b.Reshape(rows, b.Concat({SizeBetween(b, rows, 0, rank - 1), count})), {1, 0});
  if (!IsFloat(x->dtype()) && SizeOf(x->dtype()) < 4) rows = b.Cast(rows, DType::kInt32);

  Value* order = OrderOfRows(b, rows);
  Value* sorted = b.Gather(rows, order);
  Value* places = b.Iota(count);
  Value* previous = b.Gather(sorted, b.Max(b.Sub(places, 1), 0));
  Value* changes = b.Reduce("ReduceSum", b.Cast(b.Not(b.Equal(sorted, previous)), DType::kInt32),
                            {1}, /*keep_dims=*/false);
  Value* is_new = b.Or(b.Equal(places, 0), b.Less(0, changes));
  Value* starts = SetFlags(b, is_new);
  Value* firsts = b.Gather(order, starts);
  Value* counts = b.Sub(b.Slice(b.Concat({starts, count}), 0, 1, INT32_MAX), starts);
  Value* runs = b.Sub(b.Op("CumSum", {b.Int64(is_new), b.Scalar(DType::kInt64, 0)}), 1);
  // Sorting a permutation gives its inverse.
  Value* codes = b.Gather(runs, SmallestFirst(b, order));
  if (!node.flag("sorted")) {
    Value* as_seen = SmallestFirst(b, firsts);
    firsts = b.Gather(firsts, as_seen);
    counts = b.Gather(counts, as_seen);
    codes = b.Int64(b.Gather(SmallestFirst(b, as_seen), codes));
  }
  return {b.Gather(x, firsts, axis), firsts, codes, counts};
}

}  // namespace

void RegisterOnnxUnique(Registry& registry) {
  registry.Add("Unique", Unique);
  registry.Limit("Unique", "no strings");
}

}  // namespace tf2onnx
