#include "legalize/onnx/exposures.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/match.h"
#include "legalize/magnitudes.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {
namespace {

constexpr int64_t kWide = 16;
constexpr double kFinestHidingStep = 1e-3;

// Whether the node is a Quantize, or scales or bounds a value for one.
bool LeadsToQuantizing(const Node& node, int steps_left = 8) {
  if (node.op == "Quantize") return true;
  return steps_left > 0 && IsOneOf(node.op, {"Clip", "Div", "Mul"}) &&
         node.output()->uses().size() == 1 &&
         LeadsToQuantizing(*node.output()->uses()[0].node, steps_left - 1);
}

// Whether the node is the max(abs(x)) of a value that is then scaled and quantized. That rounds far
// more than any fast op.
bool FindsScaleForQuantizing(const Node& node) {
  const Node* magnitudes = node.op == "ReduceMax" ? MadeBy(node.input(0), "Abs") : nullptr;
  return magnitudes != nullptr &&
         std::ranges::any_of(magnitudes->input(0)->uses(),
                             [](const Use& use) { return LeadsToQuantizing(*use.node); });
}

bool AveragesWideRows(const Node& node) {
  const Value* x = node.optional_input(0);
  const bool reduces = node.op == "ReduceMean" || FindsScaleForQuantizing(node);
  const bool takes_rows =
      IsOneOf(node.op, {"LayerNormalization", "RMSNormalization"}) ||
      (reduces && x->has_rank() && ConstantInts(node.optional_input(1)) == Ints{x->rank() - 1});
  return takes_rows && x->dim(-1).is_static() && x->dim(-1).value() >= kWide;
}

bool SumsManyInputs(const Node& layer) {
  const Value* weights = layer.optional_input(1);
  if (weights == nullptr || !IsWeights(weights) || weights->rank() < 2 || layer.op == "Einsum")
    return false;
  const Ints sizes = *StaticSizes(weights->type.shape);
  if (layer.op == "Conv") return sizes[1] >= kWide;
  const bool is_transposed = layer.attributes.GetOr<int64_t>("transB", 0) != 0;
  return sizes[layer.op == "ConvTranspose" ? 0 : sizes.size() - (is_transposed ? 1 : 2)] >= kWide;
}

bool AddsLargeConstant(const Node& node) {
  const auto operands =
      IsOneOf(node.op, {"Add", "Sub"}) ? MatchConstantOperand(node) : std::nullopt;
  if (!operands || !IsFloat(node.output()->dtype())) return false;
  const Tensor& constant = *operands->constant->constant();
  return constant.is_small() &&
         std::ranges::all_of(constant.ToDoubles(), [](double c) { return std::abs(c) >= 0.1; });
}

// Whether this use may scale an error of 1e-7 up until it shows in a sum or an exponent.
bool MayMagnify(const Use& use) {
  constexpr double kLargestHarmlessFactor = 100;
  const Node& node = *use.node;
  if (node.op != "Mul" && (node.op != "Div" || use.index != 0)) return false;
  const Tensor* factor = node.input(1 - use.index)->constant();
  if (factor == nullptr || !factor->is_small()) return true;
  return std::ranges::any_of(factor->ToDoubles(), [&](double c) {
    return std::abs(node.op == "Mul" ? c : 1 / c) > kLargestHarmlessFactor;
  });
}

// The x of sigmoid(c * x) or 1 + erf(c * x).
const Value* ArgumentOf(const Node& node) {
  for (Value* input : node.inputs()) {
    if (node.op == "Sigmoid") return BelowScalarArithmetic(input);
    if (const Node* erf = ErfBehind(input)) return BelowScalarArithmetic(erf->input(0));
  }
  return nullptr;
}

// Whether a small error in the node's inputs stays small in its result.
bool IsGentle(const Node& node) {
  // clang-format off
  return IsReshaping(node.op) || IsOneOf(node.op, {
      "Abs", "Add", "AveragePool", "BatchNormalization", "Clip", "Concat", "DepthToSpace", "Elu",
      "Expand", "Gather", "Gelu", "GlobalAveragePool", "HardSwish", "LeakyRelu", "Max", "MaxPool",
      "Min", "Mul", "Neg", "Pad", "PRelu", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum",
      "Relu", "Resize", "RotaryEmbedding", "Slice", "SpaceToDepth", "Split", "Sub", "Tanh", "Tile", "Transpose",
      "Where"});
  // clang-format on
}

}  // namespace

Exposures::Exposures(const Graph& graph) {
  const auto is_activation = [&](const Value* x) {
    return x != nullptr && IsFloat(x->dtype()) && below_layer_.contains(x->producer());
  };
  for (const Node& node : graph.nodes()) {
    if (IsLayer(node) || std::ranges::any_of(node.inputs(), is_activation))
      below_layer_.insert(&node);
  }
  for (const Node& node : std::views::reverse(graph.nodes())) {
    Exposure all;
    for (const Value* output : node.outputs()) {
      for (const Use& use : output->uses()) {
        const Exposure one = Through(use);
        all = {all.range || one.range, all.domain || one.domain, all.edge || one.edge,
               all.tail || one.tail, all.gate_tail || one.gate_tail};
      }
    }
    of_results_[&node] = all;
  }
}

// Graph::results() has no entry.
Exposure Exposures::Of(const Node& node) const {
  const auto found = of_results_.find(&node);
  return found != of_results_.end() ? found->second : Exposure();
}

bool Exposures::GatesActivations(const Node& node) const {
  return node.op == "Gelu" || std::ranges::all_of(node.output()->uses(), [&](const Use& use) {
           if (use.node->op != "Mul") return false;
           Value* other = use.node->input(1 - use.index);
           if (BelowScalarArithmetic(other) == ArgumentOf(node)) return true;
           return below_layer_.contains(other->producer()) &&
                  !IsOneOf(other->producer()->op, {"Cast", "Sigmoid", "Softmax"});
         });
}

Exposure Exposures::Through(const Use& use) const {
  const Node& reader = *use.node;
  // These ops hide the error: they make a small absolute error a small relative one, or ignore the
  // values.
  if (IsOneOf(reader.op, {"Exp", "HardSigmoid", "IsNaN", "LogSoftmax", "Shape", "Sigmoid", "Size",
                          "Softmax", "Softplus"})) {
    return {};
  }
  // A step between two levels is far larger than the error.
  if (reader.op == "Dequantize" && ConstantScalar(reader.input(1)) > kFinestHidingStep) return {};
  // Queries, keys and masks go into a Softmax.
  if (reader.op == "Attention" && use.index != 2) return {};
  Exposure below = Of(reader);
  if (IsOneOf(reader.op, {"Attention", "Quantize"})) return below;
  if (IsOneOf(reader.op, {"GroupNormalization", "InstanceNormalization"}))
    return {.tail = true, .gate_tail = below.gate_tail};
  if (IsLayer(reader) || reader.op == "MatMulInteger") {
    // A layer whose weights average or permute its inputs keeps their range.
    return {.range = below.edge,
            .domain = below.edge,
            .tail = below.tail,
            .gate_tail = below.gate_tail && !SumsManyInputs(reader)};
  }
  if (AveragesWideRows(reader)) {
    if (!IsReduction(reader.op)) return {.tail = true, .gate_tail = below.gate_tail};
    below.gate_tail = false;
    return below;
  }
  if (AddsLargeConstant(reader))
    return {.range = below.range, .domain = below.domain, .edge = below.domain};
  below.tail = below.tail || MayMagnify(use);
  const bool is_dividend = reader.op == "Div" && use.index == 0;
  // The exponent is 2 or 3 in a variance or a Gelu.
  const bool is_raised = reader.op == "Pow" && ConstantScalar(reader.input(1)) >= 2;
  const bool stays_float = reader.op == "Cast" && IsFloat(reader.output()->dtype());
  if (IsGentle(reader) || is_dividend || is_raised || stays_float) return below;
  const bool ends_at_one = IsOneOf(reader.op, {"Acos", "Asin", "Atanh"});
  const bool ends_at_zero = IsOneOf(reader.op, {"Log", "Pow", "Sqrt"});
  return {.range = true,
          .domain = ends_at_one || ends_at_zero || below.domain,
          .edge = ends_at_one,
          .tail = true,
          .gate_tail = true};
}

}  // namespace tf2onnx
