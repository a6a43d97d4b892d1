#include "legalize/onnx/quantization.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "legalize/onnx/kernels.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/level_arithmetic.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/tensor_math.h"

namespace tf2onnx {
namespace {

// What follows the data in QuantizeLinear and DequantizeLinear.
struct LinearArguments {
  Value* scale;
  Value* zero;
  Attributes attributes;
};

std::optional<LinearArguments> ForTensorOrChannels(Builder& b, const Node& node, int opset) {
  Value* scale = node.input(1);
  Value* zero = node.input(2);
  if (!scale->constant() || !zero->constant() || !IsPositiveScale(scale)) return std::nullopt;
  if (scale->constant()->size() == 1 && zero->constant()->size() == 1)
    return LinearArguments{b.Reshape(scale, Ints{}), b.Reshape(zero, Ints{})};
  const int64_t rank = node.output()->rank();
  const Ints axes = NormalizeAxes(
      Chained({ChannelAxes(*scale->constant(), rank), ChannelAxes(*zero->constant(), rank)}), rank);
  if (opset < 13 || axes.size() != 1 ||
      !node.input(0)->dim(axes[0]).SameAs(node.output()->dim(axes[0])))
    return std::nullopt;
  Value* count = b.Vector({std::max(scale->constant()->size(), zero->constant()->size())});
  const auto as_vector = [&](Value* x) { return b.Expand(b.Reshape(x, Ints{-1}), count); };
  return LinearArguments{as_vector(scale), as_vector(zero), {{"axis", axes[0]}}};
}

// For parameters that are gathered from a row for each block of the weights.
std::optional<LinearArguments> ForBlocks(Builder& b, const Node& node, int opset) {
  const Node* scales = MadeBy(node.input(1), "Gather");
  const Node* zeros = MadeBy(node.input(2), "Gather");
  if (opset < 21 || scales == nullptr || !SameDims(node.input(1)->dims(), node.input(0)->dims()) ||
      !std::ranges::all_of(scales->inputs(), &Value::constant) ||
      !IsPositiveScale(scales->input(0))) {
    return std::nullopt;
  }
  const auto axis = scales->attributes.Get<int64_t>("axis");
  const Tensor& table = *scales->input(0)->constant();
  Ints blocks = Iota(0, node.input(0)->dim(axis).value());
  const int64_t size =
      std::max<int64_t>(1, std::ranges::count(scales->input(1)->constant()->ToInts(), 0));
  for (int64_t& block : blocks) block /= size;
  const auto has_these_blocks = [&](const Node* gather) {
    return gather != nullptr && std::ranges::all_of(gather->inputs(), &Value::constant) &&
           gather->attributes.Get<int64_t>("axis") == axis &&
           gather->input(0)->constant()->shape() == table.shape() &&
           gather->input(1)->constant()->ToInts() == blocks;
  };
  if (!has_these_blocks(scales) || table.shape()[axis] != blocks.back() + 1) return std::nullopt;
  const bool has_one_zero = ConstantScalar(node.input(2)).has_value();
  if (!has_one_zero && !has_these_blocks(zeros)) return std::nullopt;
  Value* zero = has_one_zero ? b.Constant(Tensor::Splat(*node.input(2)->constant(), table.shape()))
                             : zeros->input(0);
  return LinearArguments{scales->input(0), zero, {{"axis", axis}, {"block_size", size}}};
}

bool HasZeroPoint(const Node& node) { return ConstantScalar(node.input(2)) != 0; }

Value* AsLinearOp(Builder& b, const Node& node, const Target& target) {
  const std::string op = node.op + "Linear";
  const auto takes_levels = [&](const TypeGroup& group) {
    return group.inputs.Has(2) && group.Allows(node.input(2)->dtype());
  };
  if (node.input(1)->dtype() != DType::kFloat32 ||
      std::ranges::none_of(KernelOf(op, target), takes_levels) ||
      (target.runtime == Runtime::kTensorRt && HasZeroPoint(node))) {
    return nullptr;
  }
  std::optional<LinearArguments> arguments = ForTensorOrChannels(b, node, target.opset);
  if (!arguments) arguments = ForBlocks(b, node, target.opset);
  if (!arguments) return nullptr;
  return b
      .Raw(op, {node.input(0), arguments->scale, arguments->zero}, arguments->attributes,
           {node.output()->type})
      ->output();
}

// The result is still a float.
Value* FloatLevels(Builder& b, const Node& quantize) {
  return LevelsByArithmetic(b, quantize.input(0), quantize.input(1), quantize.input(2),
                            quantize.input(1)->dtype());
}

Value* WidenedLevels(Builder& b, Value* x, DType dtype, const Target& target) {
  const Tensor* weights = x->constant();
  if (weights == nullptr || weights->rank() < 2) return b.Cast(x, dtype);
  if (HasKernel("Cast", target, x->dtype()))
    return b.Raw("Cast", {x}, {{"to", dtype}}, {{dtype, x->type.shape}})->output();
  if (dtype != DType::kFloat32 || !HasKernel("DequantizeLinear", target, x->dtype()))
    return b.Constant(Converted(*weights, dtype));
  return b.Raw("DequantizeLinear", {x, b.Scalar(dtype, 1)}, {}, {{dtype, x->type.shape}})->output();
}

Value* ShiftedAndScaled(Builder& b, Value* levels, const Node& dequantize, const Target& target) {
  if (HasZeroPoint(dequantize))
    levels = b.Sub(levels, WidenedLevels(b, dequantize.input(2), levels->dtype(), target));
  return b.Mul(levels, dequantize.input(1));
}

// TensorRT has no uint8 levels. OpenVINO's integer kernels, which it takes once some data is
// quantized, saturate on int8 without VNNI.
std::optional<DType> AvoidedLevels(const Graph& graph, Runtime runtime) {
  if (runtime == Runtime::kTensorRt) return DType::kUInt8;
  if (runtime == Runtime::kOpenVino && std::ranges::count(graph.nodes(), "Quantize", &Node::op) > 0)
    return DType::kInt8;
  return std::nullopt;
}

}  // namespace

bool IsPositiveScale(const Value* scale) {
  return std::ranges::all_of(scale->constant()->ToDoubles(), [](double x) { return x > 0; });
}

bool HasQuantization(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(), [](const Node& node) { return IsOneOf(node.op, {"Dequantize", "Quantize"}); });
}

Value* DequantizedByArithmetic(Builder& b, const Node& dequantize, const Target& target) {
  Value* levels = WidenedLevels(b, dequantize.input(0), dequantize.output()->dtype(), target);
  return ShiftedAndScaled(b, levels, dequantize, target);
}

Value* WeightsWithOtherSign(Builder& b, const Node& dequantize) {
  if (!dequantize.input(0)->constant() || !dequantize.input(2)->constant()) return nullptr;
  Value* levels = b.Constant(WithOtherSign(*dequantize.input(0)->constant()));
  levels->producer()->name = dequantize.input(0)->producer()->name;
  return Dequantize(b, levels, dequantize.input(1),
                    b.Constant(WithOtherSign(*dequantize.input(2)->constant())));
}

bool FlipSignsOfPairs(Graph& graph, DType from) {
  Builder b(graph);
  bool changed = false;
  const auto flip_zero = [&](Node& node) {
    b.InsertBefore(&node);
    node.SetInput(2, b.Constant(WithOtherSign(*node.input(2)->constant())));
  };
  const auto dequantizes = [](const Use& use) {
    return use.node->op == "Dequantize" && use.index == 0 &&
           use.node->input(2)->constant() != nullptr;
  };
  for (Node& node : graph.nodes()) {
    if (node.op != "Quantize" || node.output()->dtype() != from || !node.input(2)->constant() ||
        !std::ranges::all_of(node.output()->uses(), dequantizes)) {
      continue;
    }
    flip_zero(node);
    node.output()->type.dtype = node.input(2)->dtype();
    for (const Use& use : node.output()->uses()) flip_zero(*use.node);
    changed = true;
  }
  if (changed) EraseUnusedNodes(graph);
  return changed;
}

bool SpellQuantization(Graph& graph, const Target& target) {
  if (!HasQuantization(graph)) return false;
  const std::optional<DType> avoided = AvoidedLevels(graph, target.runtime);
  if (avoided) FlipSignsOfPairs(graph, *avoided);
  const auto spell = [&](Builder& b, const Node& node) -> Value* {
    if (!IsOneOf(node.op, {"Dequantize", "Quantize"})) return nullptr;
    if (node.op == "Quantize") return AsLinearOp(b, node, target);
    if (const Node* quantize = MadeBy(node.input(0), "Quantize"))
      return ShiftedAndScaled(b, FloatLevels(b, *quantize), node, target);
    if (node.input(0)->dtype() == avoided) {
      if (Value* flipped = WeightsWithOtherSign(b, node)) return flipped;
    }
    const bool only_widens = NarrowWeights(node.output()) != nullptr && OnlyWidens(node);
    if (Value* linear = only_widens ? nullptr : AsLinearOp(b, node, target)) return linear;
    return DequantizedByArithmetic(b, node, target);
  };
  const bool changed = RewriteNodes(
      graph, [&](Builder& b, Node& node) { return OneOrNone(spell(b, node)); },
      NewNodes::kRewriteToo);
  // Those that remain have a reader that needs the integers.
  return RewriteNodes(graph,
                      [](Builder& b, Node& node) {
                        return OneOrNone(node.op == "Quantize"
                                             ? b.Cast(FloatLevels(b, node), node.output()->dtype())
                                             : nullptr);
                      }) ||
         changed;
}

}  // namespace tf2onnx
