#include "legalize/tensorflow/legalize.h"

#include <algorithm>
#include <numbers>
#include <ranges>

#include "ir/match.h"
#include "legalize/spelling/convolution.h"
#include "legalize/spelling/rules.h"

namespace tf2onnx {
namespace {

// The depthwise kernel ignores dilations and needs equal strides, so it can't take every layer.
Value* InPlane(const ImageConvolution& c) {
  Value* filter = c.b.Transpose(c.filter, {2, 3, 1, 0});
  const Ints strides = ForImage(c.window.strides);
  if (!c.IsDepthwise() || c.window.IsDilated() || strides[1] != strides[2])
    return Emit(c.b, "Conv2D", {c.image, filter}, c.type, c.Settings());
  filter = c.b.Reshape(filter, Ints{filter->dim(0).value(), filter->dim(1).value(), c.groups, -1});
  return Emit(c.b, "DepthwiseConv2dNative", {c.image, filter}, c.type, c.Settings());
}

Value* Convolution(const ImageConvolution& c) {
  Value* y = c.window.size() == 3 ? c.InVolume() : InPlane(c);
  if (c.bias == nullptr) return y;
  // TensorFlow would fuse a BiasAdd into a kernel that rejects groups.
  const bool has_groups = c.groups > 1 && EmittedAs(y, "Conv2D") != nullptr;
  return has_groups ? c.b.Add(y, c.bias) : Emit(c.b, "BiasAdd", {y, c.bias}, y->type);
}

Value* MatMul(const Spelling& s) {
  return s.input(0)->rank() == 2 && s.input(1)->rank() == 2 ? SpellProduct(s, "MatMul") : nullptr;
}

// TensorFlow fuses a product with a BiasAdd, and with the activation after it.
Value* Add(const Spelling& s) {
  const auto operands = MatchConstantOperand(s.node);
  const bool is_bias = operands && EmittedAs(operands->variable, "MatMul") != nullptr &&
                       SameDims(operands->constant->dims(), {operands->variable->dim(1)});
  return is_bias ? s.As("BiasAdd", {operands->variable, operands->constant}) : nullptr;
}

// Gelu and HardSwish take the forms that TensorFlow's TFLite converter turns back into one op.
Value* Gelu(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const bool approximate = s.node.attributes.GetOr<std::string>("approximate", "none") == "tanh";
  const auto by_tanh = [&] {
    Value* cubic = b.Add(x, b.Mul(b.Binary("Pow", x, 3), 0.044715));
    return b.Op("Tanh", {b.Mul(cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  };
  Value* curve = approximate ? by_tanh() : b.Op("Erf", {b.Mul(x, 1 / std::numbers::sqrt2)});
  Value* half = b.Mul(x, 0.5);
  return b.Mul(half, b.Add(curve, 1));
}

Value* HardSwish(const Spelling& s) {
  return s.b.Mul(s.input(0), s.b.Mul(s.b.Clip(s.b.Add(s.input(0), 3), 0, 6), 1.0 / 6));
}

Value* WithAxisInput(const Spelling& s) {
  Values inputs = s.node.inputs();
  inputs.push_back(s.Int32(AxisOf(s)));
  return s.As(s.node.op + "V2", inputs);
}

// With computed bounds or pads, TensorFlow infers no size of the result. Its TFLite converter needs
// the fixed ones, so a Reshape states them again.
Value* KeepingFixedSizes(const Spelling& s) {
  Value* y = s.node.op == "Pad" ? SpellPad(s) : SpellSlice(s);
  const auto is_computed = [](const Value* each) { return each->constant() == nullptr; };
  if (!(EmittedAs(y, "Pad") || EmittedAs(y, "PadV2") || EmittedAs(y, "StridedSlice")) ||
      std::ranges::none_of(y->dims(), &Dim::is_static) ||
      std::ranges::none_of(y->producer()->inputs() | std::views::drop(1), is_computed)) {
    return y;
  }
  Value* sizes = SizesFrom(s, y, y->dims());
  return sizes != nullptr ? Emit(s.b, "Reshape", {y, sizes}, y->type) : y;
}

Value* Conv(const Spelling& s) { return SpellConvolution(s, Convolution); }
Value* ConvTranspose(const Spelling& s) { return SpellConvTranspose(s, s.input(1)); }

const SpellingTarget& TensorFlow() {
  // clang-format off
  static const SpellingTarget target = {
      .name = "TensorFlow",
      .kernel = TensorFlowKernel,
      .channels_last_rules = {{"Conv", Conv}},
      .rules = {
          {"Add", Add}, {"Concat", WithAxisInput}, {"Gather", WithAxisInput}, {"Gelu", Gelu},
          {"Gemm", MatMul}, {"HardSwish", HardSwish}, {"If", SpellIf},
          {"ImageConvTranspose", ConvTranspose}, {"Loop", SpellLoop}, {"MatMul", MatMul},
          {"Pad", KeepingFixedSizes}, {"Slice", KeepingFixedSizes}}};
  // clang-format on
  return target;
}

}  // namespace

std::vector<Pass> PassesForTensorFlow(const TargetOptions& options) {
  return PassesBeforeSpelling(TensorFlow(), options.log);
}

Problems LegalizeForTensorFlow(Graph& graph, const TargetOptions& options) {
  const Pass shielding = {"shielding", ShieldFromTensorFlow, /*is_optional=*/false};
  Problems problems = SpellGraph(graph, TensorFlow(), shielding, options);
  if (options.fp16 && problems.empty()) HalveWeights(graph, "Cast", options.log);
  return problems;
}

}  // namespace tf2onnx
