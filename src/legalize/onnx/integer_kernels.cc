// What ONNX Runtime makes of quantized nodes when it loads a model. docs/accuracy.md lists the
// rewrites that would change a result.
#include <algorithm>
#include <cmath>

#include "ir/match.h"
#include "legalize/onnx/kernels.h"
#include "legalize/onnx/quantization.h"
#include "legalize/onnx/runtime_patterns.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra/bounds.h"

namespace tf2onnx {
namespace {

bool IsForWholeTensor(const Node& node) {
  return ConstantScalar(node.input(1)) && ConstantScalar(node.input(2));
}

// The Dequantize that makes `x`, if an integer kernel can take its levels as data. Otherwise null.
const Node* QuantizedData(const Value* x) {
  const Node* dequantize = MadeBy(x, "Dequantize");
  const bool fits = dequantize != nullptr && IsForWholeTensor(*dequantize) && !IsWeights(x) &&
                    dequantize->input(0)->dtype() == DType::kUInt8;
  return fits ? dequantize : nullptr;
}

bool IsQuantizedLayer(const Node& node) {
  return IsOneOf(node.op, {"Conv", "Gemm", "MatMul"}) && NarrowWeights(node.input(1)) != nullptr;
}

// Where int8 data enters or leaves, as the model's inputs and outputs do, turns it into uint8 and
// back by arithmetic.
void FlipSignsAtEdges(Graph& graph) {
  absl::flat_hash_map<const Value*, Value*> unsigned_twins;
  RewriteNodes(graph, [&](Builder& b, Node& node) -> Values {
    if (!IsOneOf(node.op, {"Dequantize", "Quantize"}) || node.input(2)->dtype() != DType::kInt8 ||
        node.input(0)->constant() != nullptr || !IsForWholeTensor(node)) {
      return {};
    }
    const auto shifted = [&](Value* levels, int by, DType dtype) {
      return b.Cast(b.Add(b.Cast(levels, DType::kInt32), by), dtype);
    };
    Value* zero = b.Constant(WithOtherSign(*node.input(2)->constant()));
    if (node.op == "Quantize") {
      Value* levels = Quantize(b, node.input(0), node.input(1), zero);
      Value* result = shifted(levels, INT8_MIN, DType::kInt8);
      unsigned_twins[result] = levels;
      return {result};
    }
    Value*& levels = unsigned_twins[node.input(0)];
    if (levels == nullptr) levels = shifted(node.input(0), -INT8_MIN, DType::kUInt8);
    return {Dequantize(b, levels, node.input(1), zero)};
  });
}

// Moves a Dequantize below an op that only picks elements, so that it is next to the following
// layer.
Value* OnLevels(Builder& b, const Node& node, int opset) {
  const bool picks = MovesElements(node.op) || (node.op == "MaxPool" && opset >= 12);
  const Node* data = picks && node.output_count() == 1 ? QuantizedData(node.input(0)) : nullptr;
  if (data == nullptr || data->input(1)->rank() > 0 || data->input(2)->rank() > 0) return nullptr;
  Values inputs = node.inputs();
  inputs[0] = data->input(0);
  Value* levels =
      b.Raw(node.op, inputs, node.attributes, {{DType::kUInt8, node.output()->type.shape}})
          ->output();
  return Dequantize(b, levels, data->input(1), data->input(2));
}

// A Relu or Clip in front of a Quantize would hide the layer above. The levels are clipped instead.
Value* WithBoundsOnLevels(Builder& b, const Node& quantize, int opset) {
  const std::optional<Bounded> bounded = MatchBounded(quantize.input(0));
  if (!bounded || !(bounded->low <= bounded->high) || quantize.output()->dtype() != DType::kUInt8 ||
      !IsForWholeTensor(quantize))
    return nullptr;
  const auto level = [&](double bound) {
    const float steps =
        static_cast<float>(bound) / static_cast<float>(*ConstantScalar(quantize.input(1)));
    return std::clamp<double>(std::nearbyint(steps) + *ConstantScalar(quantize.input(2)), 0,
                              UINT8_MAX);
  };
  const bool is_implied = level(bounded->low) == 0 && level(bounded->high) == UINT8_MAX;
  if (!is_implied && opset < 12) return nullptr;
  Value* levels = Quantize(b, bounded->x, quantize.input(1), quantize.input(2));
  return is_implied ? levels : b.Clip(levels, level(bounded->low), level(bounded->high));
}

// Whether the layer's kernel takes weights with these scales and zero points.
bool SuitsKernel(const Node& weights, const Node& layer) {
  const Tensor* scale = weights.input(1)->constant();
  const Tensor* zero = weights.input(2)->constant();
  if (scale == nullptr || zero == nullptr || !IsInteger(zero->dtype()) ||
      SizeOf(zero->dtype()) != 1 || scale->dtype() != DType::kFloat32 || zero->size() != 1 ||
      OnlyWidens(weights) || !IsPositiveScale(weights.input(1))) {
    return false;
  }
  const int64_t rank = weights.output()->rank();
  const bool has_outputs_first =
      layer.op == "Conv" || layer.attributes.GetOr<int64_t>("transB", 0) != 0;
  const Ints axes = ChannelAxes(*scale, rank);
  return (layer.op == "Conv" || rank == 2) &&
         (axes.empty() || axes == Ints{has_outputs_first ? 0 : 1});
}

// The runtime rounds the float data of a matrix product to 8 bits, which is right only where the
// source does so too. Other readers gain nothing from DequantizeLinear, which runs each time, while
// arithmetic is folded when the model loads.
bool StaysDequantize(const Node& weights) {
  const bool may_round =
      weights.attributes.Has(kMeetsRoundedData) && weights.output()->uses().size() == 1;
  return std::ranges::all_of(weights.output()->uses(), [&](const Use& use) {
    const Node& layer = *use.node;
    // Without quantized data, a convolution has no integer kernel.
    if (layer.op == "Conv" && weights.attributes.Has(kMeetsRoundedData)) return false;
    const bool has_kernel = layer.op == "Conv" || (IsOneOf(layer.op, {"Gemm", "MatMul"}) &&
                                                   (may_round || QuantizedData(layer.input(0))));
    return use.index == 1 && has_kernel && SuitsKernel(weights, layer);
  });
}

// Whether each channel of the result is made from one channel of its own.
bool IsDepthwise(const Node& layer) {
  const int64_t groups = layer.attributes.GetOr<int64_t>("group", 1);
  return groups > 1 && layer.input(1)->dim(0).Is(groups) && layer.input(1)->dim(1).Is(1);
}

Value* ForItsReaders(Builder& b, const Node& weights, const Target& target) {
  const bool has_opset = target.opset >= (IsForWholeTensor(weights) ? 10 : 13);
  if (!has_opset || !StaysDequantize(weights)) return DequantizedByArithmetic(b, weights, target);
  // Without VNNI, uint8 data times int8 weights saturates. The depthwise kernels widen both first,
  // and are faster with int8.
  const bool meets_levels = std::ranges::any_of(weights.output()->uses(), [](const Use& use) {
    return NodeAbove(use.node->input(0), "Dequantize") != nullptr && !IsDepthwise(*use.node);
  });
  return meets_levels && weights.input(0)->dtype() == DType::kInt8
             ? WeightsWithOtherSign(b, weights)
             : nullptr;
}

// The kernel rounds the bias to a whole multiple of the two scales, and keeps it in int32.
bool BiasSurvives(const Value* bias, const Node& data, const Node& weights, double result_step) {
  constexpr double kLargestErrorInSteps = 0.02;
  // TFLite's converter lets a bias reach 2^30, which leaves as much for the sum.
  constexpr double kLargestLevel = 0x1.01p30;
  if (bias == nullptr) return true;
  if (bias->constant() == nullptr || bias->rank() != 1) return false;
  const std::vector<double> biases = bias->constant()->ToDoubles();
  const std::vector<double> scales = weights.input(1)->constant()->ToDoubles();
  if (scales.size() > 1 && scales.size() != biases.size()) return false;
  for (size_t i = 0; i < biases.size(); ++i) {
    const double step = *ConstantScalar(data.input(1)) * scales[i % scales.size()];
    const double error = std::abs(std::remainder(biases[i], step));
    if (!(std::abs(biases[i]) < kLargestLevel * step &&
          error <= kLargestErrorInSteps * result_step))
      return false;
  }
  return true;
}

// The node above those that the runtime moves QuantizeLinear and DequantizeLinear through.
Node* AbovePicks(const Value* x) {
  constexpr int kLongestChain = 32;
  Node* node = x->producer();
  for (int step = 0; node != nullptr && step < kLongestChain; ++step) {
    const bool picks =
        IsReshaping(node->op) ||
        IsOneOf(node->op, {"Cast", "Clip", "Expand", "MaxPool", "Relu", "Slice", "Transpose"});
    if (!picks) break;
    node = node->input(0)->producer();
  }
  return node;
}

bool IsDequantized(const Value* x) {
  const Node* above = AbovePicks(x);
  return above != nullptr && above->op == "Dequantize";
}

// Whether the runtime would merge this Quantize with the nodes above it, and change the result.
bool IsMergedWrongly(const Node& quantize, const Target& target) {
  if (!IsForWholeTensor(quantize)) return true;
  const Node* node = AbovePicks(quantize.input(0));
  if (node == nullptr) return false;
  if (node->op == "Dequantize") {
    return ConstantScalar(node->input(1)) != ConstantScalar(quantize.input(1)) ||
           ConstantScalar(node->input(2)) != ConstantScalar(quantize.input(2));
  }
  // The runtime would run these on the levels, also where it has no kernel for their type.
  if (IsOneOf(node->op, {"DepthToSpace", "ReduceMax", "ReduceMin"}))
    return IsDequantized(node->input(0)) &&
           !HasKernel(node->op, target, quantize.output()->dtype());
  if (IsOneOf(node->op, {"Softmax", "Where"}))
    return std::ranges::any_of(node->inputs(), IsDequantized);
  const Value* bias = node->optional_input(2);
  if (const auto sum = node->op == "Add" ? MatchConstantOperand(*node) : std::nullopt) {
    bias = sum->constant;
    node = MadeBy(sum->variable, "MatMul");
  }
  if (node == nullptr || !IsOneOf(node->op, {"Conv", "ConvTranspose", "Gemm", "MatMul"}) ||
      !IsDequantized(node->input(0))) {
    return false;
  }
  if (node->op == "MatMul" && bias == nullptr) return false;
  // The runtime would round the bias with a Round, which the opset lacks.
  if (bias != nullptr && target.opset < 11) return true;
  const Node* data = QuantizedData(node->input(0));
  const Node* weights = NarrowWeights(node->input(1));
  return !data || !weights ||
         !BiasSurvives(bias, *data, *weights, *ConstantScalar(quantize.input(1)));
}

// Gemm has an integer kernel only with a rounded bias. MatMul has one with a float result.
Value* WithExactBias(Builder& b, const Node& gemm, const Target& target) {
  const std::vector<Use>& uses = gemm.output()->uses();
  const bool is_merged = uses.size() == 1 && uses[0].node->op == "Quantize" &&
                         uses[0].node->output()->dtype() == DType::kUInt8 &&
                         !IsMergedWrongly(*uses[0].node, target);
  if (is_merged || !gemm.optional_input(2) || !gemm.attributes.empty() ||
      !NarrowWeights(gemm.input(1)))
    return nullptr;
  return b.Add(Shielded(b, b.Op("MatMul", {gemm.input(0), gemm.input(1)})), gemm.input(2));
}

}  // namespace

bool ArrangeIntegerKernels(Graph& graph, const Target& target) {
  if (!HasQuantization(graph)) return false;
  // On x86, int8 data has an integer kernel only in some graphs.
  FlipSignsOfPairs(graph, DType::kInt8);
  // From opset 21, it also fails to load int8 pairs that it has moved across a Transpose.
  if (target.opset >= 21 || std::ranges::any_of(graph.nodes(), IsQuantizedLayer))
    FlipSignsAtEdges(graph);
  RewriteNodes(
      graph,
      [&](Builder& b, Node& node) {
        if (node.op != "Quantize") return OneOrNone(OnLevels(b, node, target.opset));
        Value* levels = LevelsAbove(node.input(0), node.input(1), node.input(2));
        return OneOrNone(levels != nullptr ? levels : WithBoundsOnLevels(b, node, target.opset));
      },
      NewNodes::kRewriteToo);
  RewriteNodes(graph, [&](Builder& b, Node& node) {
    return OneOrNone(node.op == "Dequantize" && IsWeights(node.output())
                         ? ForItsReaders(b, node, target)
                         : nullptr);
  });
  RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (node.op == "Quantize" && IsMergedWrongly(node, target))
      node.SetInput(0, Shielded(b, node.input(0)));
    // Integer kernels would take a scale for each channel of the data, and then fail.
    if (node.op == "Dequantize" && !IsWeights(node.output()) && !IsForWholeTensor(node))
      return Values{Shielded(b, Dequantize(b, node.input(0), node.input(1), node.input(2)))};
    return OneOrNone(node.op == "Gemm" ? WithExactBias(b, node, target) : nullptr);
  });
  return true;
}

}  // namespace tf2onnx
