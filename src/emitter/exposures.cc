#include "emitter/exposures.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "emitter/magnitudes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

constexpr int64_t kWide = 16;

// As a norm does.
bool AveragesWideRows(const Node& node) {
  const Value* x = node.optional_input(0);
  const bool takes_rows = node.op == "LayerNormalization" ||
                          (node.op == "ReduceMean" && x->has_rank() &&
                           ConstantInts(node.optional_input(1)) == Ints{x->rank() - 1});
  return takes_rows && x->dim(-1).is_static() && x->dim(-1).value() >= kWide;
}

bool SumsManyInputs(const Node& layer) {
  const Tensor* weights = layer.inputs().size() > 1 ? layer.input(1)->constant() : nullptr;
  if (weights == nullptr || weights->rank() < 2 || layer.op == "Einsum") return false;
  const Ints& sizes = weights->shape();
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

// A small error in its inputs stays a small one.
bool IsGentle(const Node& node) {
  // clang-format off
  return IsReshaping(node.op) || IsOneOf(node.op, {
      "Abs", "Add", "AveragePool", "BatchNormalization", "Clip", "Concat", "DepthToSpace", "Elu",
      "Expand", "Gather", "Gelu", "GlobalAveragePool", "HardSwish", "LeakyRelu", "Max", "MaxPool",
      "Min", "Mul", "Neg", "Pad", "PRelu", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum",
      "Relu", "Resize", "Slice", "SpaceToDepth", "Split", "Sub", "Tanh", "Tile", "Transpose",
      "Where"});
  // clang-format on
}

}  // namespace

Exposures::Exposures(const Graph& graph) {
  for (const Node& node : std::views::reverse(graph.nodes())) {
    Exposure all;
    for (const Value* output : node.outputs()) {
      for (const Use& use : output->uses()) {
        const Exposure one = Through(use);
        all = {all.range || one.range, all.domain || one.domain, all.tail || one.tail,
               all.gate_tail || one.gate_tail};
      }
    }
    of_results_[&node] = all;
  }
}

// The node that takes the graph's results has no entry.
Exposure Exposures::Of(const Node& node) const {
  const auto found = of_results_.find(&node);
  return found != of_results_.end() ? found->second : Exposure();
}

Exposure Exposures::Through(const Use& use) const {
  const Node& reader = *use.node;
  // These turn an absolute error into a relative one, or don't read the elements.
  if (IsOneOf(reader.op, {"Exp", "HardSigmoid", "IsNaN", "LogSoftmax", "Shape", "Sigmoid", "Size",
                          "Softmax", "Softplus"})) {
    return {};
  }
  const Exposure below = Of(reader);
  if (IsLayer(reader)) {
    return {.tail = below.tail, .gate_tail = below.gate_tail && !SumsManyInputs(reader)};
  }
  if (AveragesWideRows(reader)) {
    if (reader.op == "LayerNormalization") return {.tail = true, .gate_tail = below.gate_tail};
    return {.range = below.range, .domain = below.domain, .tail = below.tail};
  }
  if (AddsLargeConstant(reader)) return {.range = below.range, .domain = below.domain};
  const bool is_dividend = reader.op == "Div" && use.index == 0;
  // The exponent is 2 or 3 in a variance or a Gelu.
  const bool is_raised = reader.op == "Pow" && ConstantScalar(reader.input(1)) >= 2;
  const bool stays_float = reader.op == "Cast" && IsFloat(reader.output()->dtype());
  if (IsGentle(reader) || is_dividend || is_raised || stays_float) return below;
  const bool has_domain = IsOneOf(reader.op, {"Acos", "Asin", "Atanh", "Log", "Pow", "Sqrt"});
  return {.range = true, .domain = has_domain || below.domain, .tail = true, .gate_tail = true};
}

}  // namespace tf2onnx
