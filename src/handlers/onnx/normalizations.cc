#include "handlers/onnx/arguments.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* InverseRoot(Builder& b, Value* x) { return b.Op("Reciprocal", {b.Op("Sqrt", {x})}); }

struct Normalized {
  // The mean is subtracted first, as the mean of squares would lose the digits of the variance.
  Normalized(Builder& b, Value* x, const Ints& axes, double epsilon, bool centers = true) {
    Value* wide = InWorkingPrecision(b, x);
    mean = b.Reduce("ReduceMean", wide, axes, true);
    Value* centered = centers ? b.Sub(wide, mean) : wide;
    Value* variance = b.Reduce("ReduceMean", b.Mul(centered, centered), axes, true);
    inverse_deviation = InverseRoot(b, b.Add(variance, epsilon));
    value = b.Cast(b.Mul(centered, inverse_deviation), x->dtype());
  }

  Value* mean;
  Value* inverse_deviation;
  Value* value;
};

Value* PerChannel(Builder& b, Value* numbers, const Value* x) {
  if (x->rank() < 2) FailInvalid("it needs a batch and channels");
  return Along(b, b.Cast(numbers, x->dtype()), 1, x->rank());
}

Value* ScaledAndShifted(const NodeContext& node, Value* x) {
  Builder& b = node.builder();
  return b.Add(b.Mul(x, PerChannel(b, node.input(1), x)), PerChannel(b, node.input(2), x));
}

Value* BatchNormalization(NodeContext& node) {
  Builder& b = node.builder();
  if (node.flag("training_mode") || node.output_count() > 1)
    FailUnsupported("training mode is not supported");
  if (node.attr_or<int64_t>("spatial", 1) == 0) FailUnsupported("spatial=0 is not supported");
  Value* x = InWorkingPrecision(b, node.input(0));
  const auto parameter = [&](int64_t i) {
    return x->rank() == 1 ? b.Cast(node.input(i), x->dtype()) : PerChannel(b, node.input(i), x);
  };
  Value* scale =
      b.Div(parameter(1), b.Op("Sqrt", {b.Add(parameter(4), node.attr<float>("epsilon"))}));
  Value* shift = b.Sub(parameter(2), b.Mul(parameter(3), scale));
  return b.Cast(b.Add(b.Mul(x, scale), shift), node.input(0)->dtype());
}

Value* InstanceNormalization(NodeContext& node) {
  Value* x = node.input(0);
  if (x->rank() < 3) FailInvalid("it needs a batch, channels and a further axis");
  return ScaledAndShifted(
      node, Normalized(node.builder(), x, Iota(2, x->rank()), node.attr<float>("epsilon")).value);
}

Value* GroupNormalization(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t groups = node.attr<int64_t>("num_groups");
  if (x->rank() < 2 || groups < 1) FailInvalid("it needs channels, and groups of them");
  Value* shape = b.Concat({b.Sizes(x, {0}), b.Vector({groups}),
                           DividedSizes(b, SizeBetween(b, x, 1, x->rank()), {groups})});
  Value* y = Normalized(b, b.Reshape(x, shape), {2}, node.attr<float>("epsilon")).value;
  // Until opset 21 there was a scale for each group, not for each channel.
  if (SourceOpset(node) < 21) return b.Reshape(ScaledAndShifted(node, y), b.ShapeOf(x));
  return ScaledAndShifted(node, b.Reshape(y, b.ShapeOf(x)));
}

Values LayerNormalization(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const Normalized normalized(b, x, Iota(node.axis(), x->rank()), node.attr<float>("epsilon"),
                              /*centers=*/node.op() == "LayerNormalization");
  Value* y = b.Mul(b.Cast(normalized.value, node.input(1)->dtype()), node.input(1));
  if (node.optional_input(2) != nullptr) y = b.Add(y, node.input(2));
  const DType stash = ElementTypeOf(node.attr<int64_t>("stash_type"));
  if (!IsFloat(stash)) FailInvalid("its stash_type is ", NameOf(stash));
  return {y, b.Cast(normalized.mean, stash), b.Cast(normalized.inverse_deviation, stash)};
}

Value* MeanVarianceNormalization(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Ints axes = NormalizeAxes(node.attr<Ints>("axes"), x->rank());
  if (axes.empty()) axes = Iota(0, x->rank());
  Value* centered = b.Sub(x, b.Reduce("ReduceMean", x, axes, true));
  Value* variance = b.Reduce("ReduceMean", b.Mul(centered, centered), axes, true);
  return b.Div(centered, b.Add(b.Op("Sqrt", {variance}), node.attr_or("epsilon", 1e-9F)));
}

Value* LpNormalization(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t p = node.attr<int64_t>("p");
  if (p != 1 && p != 2) FailInvalid("its p is ", p);
  const auto divided = [&](Value* by) { return b.Div(x, b.Where(b.Equal(by, 0), 1, by)); };
  // Dividing by the largest element first keeps the squares from overflowing or vanishing.
  x = divided(b.Reduce("ReduceMax", b.Op("Abs", {x}), {node.axis()}, true));
  Value* sum = b.Reduce("ReduceSum", p == 1 ? b.Op("Abs", {x}) : b.Mul(x, x), {node.axis()}, true);
  return divided(p == 1 ? sum : b.Op("Sqrt", {sum}));
}

Value* Lrn(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t size = node.attr<int64_t>("size");
  if (size < 1 || x->rank() < 2) FailInvalid("it needs channels, and a positive size");
  Value* squares = PaddedFrom(b, b.Mul(x, x), 1, b.Vector({(size - 1) / 2}), b.Vector({size / 2}));
  Value* places = b.Add(b.Unsqueeze(b.Iota(SizeAlong(b, x, 1)), {1}), b.Iota(b.Vector({size})));
  Value* mean = b.Reduce("ReduceMean", b.Gather(squares, places, 1), {2}, false);
  Value* base = b.Add(b.Mul(mean, node.attr<float>("alpha")), node.attr<float>("bias"));
  return b.Refine(b.Div(x, b.Binary("Pow", base, node.attr<float>("beta"))), x->dims());
}

}  // namespace

void RegisterOnnxNormalizations(Registry& registry) {
  registry.Add("BatchNormalization", BatchNormalization);
  registry.Limit("BatchNormalization", "no training mode or spatial=0");
  registry.Add("InstanceNormalization", InstanceNormalization);
  registry.Add("GroupNormalization", GroupNormalization);
  registry.Add({"LayerNormalization", "RMSNormalization"}, LayerNormalization);
  registry.Add("MeanVarianceNormalization", MeanVarianceNormalization);
  registry.Add("LpNormalization", LpNormalization);
  registry.Add("LRN", Lrn);
  registry.ComputeHalvesInFloat32({"GroupNormalization", "InstanceNormalization", "LRN",
                                   "LpNormalization", "MeanVarianceNormalization"});
}

}  // namespace tf2onnx
