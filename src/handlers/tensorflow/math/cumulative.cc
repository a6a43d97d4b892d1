// Running totals along an axis.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/run_time_axis.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/running_totals.h"

namespace tf2onnx {
namespace {

Value* Times(Builder& b, Value* x, Value* y) { return b.Mul(x, y); }

Value* LogOfSumOfExps(Builder& b, Value* x, Value* y) {
  Value* larger = b.Max(x, y);
  Value* rest = LogOfOnePlus(b, b.Op("Exp", {b.Sub(b.Min(x, y), larger)}));
  return b.Where(b.Equal(larger, -kInfinity), larger, b.Add(larger, rest));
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

// The first and last elements are exactly `start` and `stop`, whatever the steps round to.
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

void RegisterCumulative(Registry& registry) {
  registry.Add("Cumsum", Cumsum);
  registry.Add("Cumprod", Cumulative(Times, 1));
  registry.Add("CumulativeLogsumexp", Cumulative(LogOfSumOfExps, -kInfinity));
  registry.Limit("CumulativeLogsumexp", "a NaN spreads, where TensorFlow may skip it");
  registry.Add("LinSpace", LinSpace);
}

}  // namespace tf2onnx
