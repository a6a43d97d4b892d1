// The rounding that quantization-aware training leaves in a float model.
#include "handlers/registry.h"
#include "handlers/tensorflow/nn/rounding_levels.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

struct NudgedRange {
  int64_t first;
  int64_t last;
  Value* step;
  Value* zero;
  Value* lowest;
  Value* highest;
};

// Moves the range a little, so that 0 is one of the levels.
NudgedRange Nudged(NodeContext& node, Value* low, Value* high) {
  Builder& b = node.builder();
  const int64_t bits = node.attr<int64_t>("num_bits");
  if (bits < 2 || bits > 16) FailInvalid("its num_bits can't be ", bits);
  const int64_t first = node.attr<bool>("narrow_range") ? 1 : 0;
  const int64_t last = (int64_t{1} << bits) - 1;
  Value* step = b.Div(b.Sub(high, low), last - first);
  Value* zero = RoundHalfUpExactly(b, b.Min(b.Max(b.Sub(first, b.Div(low, step)), first), last));
  return {first, last, step, zero, b.Mul(b.Sub(first, zero), step), b.Mul(b.Sub(last, zero), step)};
}

Value* FakeQuantize(NodeContext& node, Value* low, Value* high) {
  Builder& b = node.builder();
  const auto [first, last, step, zero, lowest, highest] = Nudged(node, low, high);
  Value* above_lowest = b.Sub(b.Max(b.Min(node.input(0), highest), lowest), lowest);
  // TensorFlow's ops differ here, which decides the level of a value halfway between two.
  const bool divides = node.op() == "FakeQuantWithMinMaxVars";
  Value* levels = divides ? b.Div(above_lowest, step)
                          : b.Mul(above_lowest, b.Div(last - first, b.Sub(high, low)));
  Value* steps_from_zero = FloorAfterAddingHalf(b, b.Sub(levels, b.Sub(zero, first)));
  const Ties ties = divides ? Ties::kUpAfterDividing : Ties::kUpAfterMultiplying;
  Value* quantized = AsQuantized(node, {step, zero, first, last, ties}, steps_from_zero);
  return quantized != nullptr ? quantized : b.Mul(steps_from_zero, step);
}

Value* FixedBound(NodeContext& node, const char* name) {
  return node.builder().Scalar(DType::kFloat32, node.attr<float>(name));
}

Value* WithFixedRange(NodeContext& node) {
  return FakeQuantize(node, FixedBound(node, "min"), FixedBound(node, "max"));
}

// A range from 0 to 0, which is how training starts, gives zeros.
Value* WithLearnedRange(NodeContext& node) {
  Builder& b = node.builder();
  Value* is_unset = b.And(b.Equal(node.input(1), 0), b.Equal(node.input(2), 0));
  return b.Where(is_unset, 0, FakeQuantize(node, node.input(1), node.input(2)));
}

// The gradient passes where the input is in the range, and goes to the nearer bound elsewhere.
Values FakeQuantizeGrad(NodeContext& node) {
  Builder& b = node.builder();
  const bool is_fixed = node.op() == "FakeQuantWithMinMaxArgsGradient";
  Value* low = is_fixed ? FixedBound(node, "min") : node.input(2);
  Value* high = is_fixed ? FixedBound(node, "max") : node.input(3);
  const NudgedRange range = Nudged(node, low, high);
  Value* x = node.input(1);
  Value* is_unset = b.And(b.Equal(low, 0), b.Equal(high, 0));
  const auto where = [&](Value* flags) { return b.Mul(node.input(0), b.Cast(flags, x->dtype())); };
  Value* is_inside =
      b.And(b.Binary("LessOrEqual", range.lowest, x), b.Binary("LessOrEqual", x, range.highest));
  Values results = {where(b.Or(is_unset, is_inside))};
  if (!node.Needs(1) && !node.Needs(2)) return results;
  const bool per_channel = node.op() == "FakeQuantWithMinMaxVarsPerChannelGradient";
  for (Value* is_beyond : {b.Less(x, range.lowest), b.Less(range.highest, x)}) {
    results.push_back(b.Reduce("ReduceSum", where(b.And(b.Not(is_unset), is_beyond)),
                               Iota(0, x->rank() - (per_channel ? 1 : 0)), false));
  }
  return results;
}

}  // namespace

void RegisterFakeQuantization(Registry& registry) {
  registry.Add("FakeQuantWithMinMaxArgs", WithFixedRange);
  registry.Add({"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}, WithLearnedRange);
  registry.Add({"FakeQuantWithMinMaxArgsGradient", "FakeQuantWithMinMaxVarsGradient",
                "FakeQuantWithMinMaxVarsPerChannelGradient"},
               FakeQuantizeGrad);
}

}  // namespace tf2onnx
