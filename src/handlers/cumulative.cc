// Running totals along an axis.
#include "handlers/cumulative.h"

#include "handlers/elementary.h"
#include "handlers/index_vectors.h"
#include "handlers/registry.h"
#include "handlers/run_time_axis.h"
#include "handlers/unrolling.h"
#include "ir/axes.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

using Combine = Value* (*)(Builder&, Value*, Value*);

Value* Product(Builder& b, Value* x, Value* y) { return b.Mul(x, y); }

Value* LogOfSumOfExps(Builder& b, Value* x, Value* y) {
  Value* larger = b.Max(x, y);
  Value* rest = LogOfOnePlus(b, b.Op("Exp", {b.Sub(b.Min(x, y), larger)}));
  return b.Where(b.Equal(larger, -kInfinity), larger, b.Add(larger, rest));
}

// Goes one element at a time, as TensorFlow does: in another order, 0 could meet an overflow.
Value* Accumulate(Builder& b, Value* x, int64_t axis, Accumulation how, Combine combine,
                  const Operand& neutral) {
  const int64_t rank = x->rank();
  if (x->dim(axis).Is(0)) return x;
  Ints to_front = Iota(0, rank);
  std::swap(to_front[0], to_front[axis]);
  const auto in_order = [&](Value* rows) {
    if (!how.reverse) return rows;
    return b.Slice(rows, b.Vector({-1}), b.Vector({kToTheStart}), {0}, b.Vector({-1}));
  };
  Value* rows = in_order(b.Transpose(InWorkingPrecision(b, x), to_front));
  // A neutral first row serves the exclusive form, and gives even an empty axis one step.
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

auto Cumulative(Combine combine, Operand neutral) {
  return [=](NodeContext& node) {
    Value* x = node.input(0);
    const Accumulation how = {node.attr<bool>("exclusive"), node.attr<bool>("reverse")};
    return BuildAlongAxis(node, 1, x, [&](Builder& b, int64_t axis) {
      return Values{Accumulate(b, x, axis, how, combine, neutral)};
    });
  };
}

Value* Cumsum(NodeContext& node) {
  return node.builder().Op("CumSum", node.inputs(),
                           {{"exclusive", int64_t{node.attr<bool>("exclusive")}},
                            {"reverse", int64_t{node.attr<bool>("reverse")}}});
}

// The ends are exact, whatever the steps between them add up to.
Value* LinSpace(NodeContext& node) {
  Builder& b = node.builder();
  Value* start = node.input_of_rank(0, 0);
  Value* stop = node.input_of_rank(1, 0);
  Value* count = b.Int64(node.input_of_rank(2, 0));
  Value* last = b.Sub(count, 1);
  Value* positions = b.Iota(count);
  Value* step = b.Div(b.Sub(stop, start), b.Cast(last, start->dtype()));
  Value* values = b.Add(start, b.Mul(step, b.Cast(positions, start->dtype())));
  return b.Where(b.Equal(positions, 0), start, b.Where(b.Equal(positions, last), stop, values));
}

}  // namespace

Value* RunningProduct(Builder& b, Value* x, int64_t axis, Accumulation how) {
  return Accumulate(b, x, axis, how, Product, 1);
}

void RegisterCumulative(Registry& registry) {
  registry.Add("Cumsum", Cumsum);
  registry.Add("Cumprod", Cumulative(Product, 1));
  registry.Add("CumulativeLogsumexp", Cumulative(LogOfSumOfExps, -kInfinity));
  registry.Limit("CumulativeLogsumexp", "a NaN spreads, where TensorFlow may skip it");
  registry.Add("LinSpace", LinSpace);
}

}  // namespace tf2onnx
