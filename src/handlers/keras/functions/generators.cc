// Functions that make a tensor from sizes or bounds.

#include "handlers/keras/functions/generators.h"

#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx::functions {
namespace {

Value* FilledAsInput(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  if (call.op() != "ops.FullLike") {
    return FilledLike(b, x, Parameter(call, 1, "dtype").dtype(x->dtype()),
                      call.op() == "ops.OnesLike" ? 1 : 0);
  }
  const DType dtype = Parameter(call, 2, "dtype").dtype(x->dtype());
  return b.Expand(CastTo(call, call.argument(1, "fill_value").tensor(dtype), dtype), b.ShapeOf(x));
}

Value* FilledShape(LayerCall& call) {
  // The shape was the first argument before it moved to the config.
  const int64_t first = call.setting("shape").is_none() ? 1 : 0;
  const Argument shape = first == 1 ? call.argument(0, "shape") : call.setting("shape");
  const DType dtype = Parameter(call, first + 1, "dtype").dtype(DType::kFloat32);
  Value* fill = CastTo(call, call.argument(first, "fill_value").tensor(dtype), dtype);
  return call.Tf("BroadcastTo", {fill, IndexVector(call, shape)});
}

// The values, and the step between them.
Values EvenlySpaced(LayerCall& call, Value* start, Value* stop) {
  Builder& b = call.builder();
  const int64_t count = call.setting("num").integer(50);
  if (count < 2 || count > kLongestIndexList) call.setting("num").Reject("a count from 2");
  const bool reaches_stop = call.setting("endpoint").flag(true);
  const int64_t steps = reaches_stop ? count - 1 : count;
  Value* step = b.Div(b.Sub(stop, start), steps);
  const int64_t rank = step->rank() + 1;
  const int64_t axis = NormalizeAxis(call.setting("axis").integer(0), rank);
  const auto spread = [&](Value* x) { return b.Unsqueeze(b.Expand(x, b.ShapeOf(step)), {axis}); };
  Value* numbers = Along(b, b.Cast(b.Iota(b.Vector({steps})), step->dtype()), axis, rank);
  Value* values = b.Add(spread(start), b.Mul(spread(step), numbers));
  return {reaches_stop ? b.Concat({values, spread(stop)}, axis) : values, step};
}

Values SpacedValues(LayerCall& call) {
  Builder& b = call.builder();
  Values ends =
      PromotedToFloat(call, {call.argument(0, "start"), call.argument(1, "stop")}, Scalars::kWeak);
  const DType dtype = call.setting("dtype").dtype(call.op() == "ops.Geomspace" ? DType::kFloat32
                                                                               : ends[0]->dtype());
  if (!IsFloat(dtype)) call.setting("dtype").Reject("a float type");
  for (Value*& end : ends) end = b.Cast(end, dtype);
  if (call.op() == "ops.Linspace") {
    call.Ignore({"retstep"});
    return EvenlySpaced(call, ends[0], ends[1]);
  }
  if (call.op() == "ops.Logspace")
    return {
        b.Binary("Pow", call.setting("base").number(10), EvenlySpaced(call, ends[0], ends[1])[0])};
  const auto logarithm = [&](Value* x) { return b.Op("Log", {b.Op("Abs", {x})}); };
  Value* sizes = b.Op("Exp", {EvenlySpaced(call, logarithm(ends[0]), logarithm(ends[1]))[0]});
  return {b.Mul(sizes, call.Tf("Sign", {ends[0]}))};
}

Value* Vandermonde(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  if (x->rank() != 1) FailInvalid("its input must be a vector");
  Value* count = call.setting("N").is_none() ? b.ShapeOf(x) : IndexVector(call, call.setting("N"));
  Value* powers =
      call.setting("increasing").flag() ? b.Iota(count) : b.Sub(b.Sub(count, 1), b.Iota(count));
  const DType real = x->dtype() == DType::kFloat64 ? x->dtype() : DType::kFloat32;
  return b.Cast(call.Tf("Pow", {b.Cast(b.Unsqueeze(x, {1}), real), b.Cast(powers, real)}),
                x->dtype());
}

}  // namespace

Value* DiagonalNumbers(Builder& b, Value* rows, Value* columns) {
  return b.Sub(b.Iota(columns), b.Unsqueeze(b.Iota(rows), {1}));
}

void RegisterGenerators(Registry& registry) {
  AddLayer(registry, {"ops.EmptyLike", "ops.FullLike", "ops.OnesLike", "ops.ZerosLike"},
           FilledAsInput);
  AddLayer(registry, "ops.Full", FilledShape);
  AddLayer(registry, {"ops.Geomspace", "ops.Linspace", "ops.Logspace"}, SpacedValues);
  registry.Limit({"ops.Geomspace", "ops.Linspace", "ops.Logspace"},
                 "at least two values, of a float type");
  AddLayer(registry, "ops.Vander", Vandermonde);
}

}  // namespace tf2onnx::functions
