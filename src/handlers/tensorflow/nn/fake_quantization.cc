// The rounding that quantization-aware training leaves in a float model.
#include "handlers/registry.h"
#include "handlers/tensorflow/nn/rounding_levels.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// The range is first moved a little, so that 0 is one of the levels.
Value* FakeQuantize(NodeContext& node, Value* low, Value* high) {
  Builder& b = node.builder();
  const int64_t bits = node.attr<int64_t>("num_bits");
  if (bits < 2 || bits > 16) FailInvalid("its num_bits can't be ", bits);
  const int64_t first = node.attr<bool>("narrow_range") ? 1 : 0;
  const int64_t last = (int64_t{1} << bits) - 1;
  Value* step = b.Div(b.Sub(high, low), last - first);
  Value* zero = RoundHalfUpExactly(b, b.Min(b.Max(b.Sub(first, b.Div(low, step)), first), last));
  Value* lowest = b.Mul(b.Sub(first, zero), step);
  Value* highest = b.Mul(b.Sub(last, zero), step);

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

Value* WithFixedRange(NodeContext& node) {
  const auto bound = [&](const char* name) {
    return node.builder().Scalar(DType::kFloat32, node.attr<float>(name));
  };
  return FakeQuantize(node, bound("min"), bound("max"));
}

// A range from 0 to 0, which is how training starts, gives zeros.
Value* WithLearnedRange(NodeContext& node) {
  Builder& b = node.builder();
  Value* is_unset = b.And(b.Equal(node.input(1), 0), b.Equal(node.input(2), 0));
  return b.Where(is_unset, 0, FakeQuantize(node, node.input(1), node.input(2)));
}

}  // namespace

void RegisterFakeQuantization(Registry& registry) {
  registry.Add("FakeQuantWithMinMaxArgs", WithFixedRange);
  registry.Add({"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}, WithLearnedRange);
}

}  // namespace tf2onnx
