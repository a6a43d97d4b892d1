#include "emitter/tails.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "emitter/magnitudes.h"
#include "handlers/elementary.h"
#include "handlers/series.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra.h"

namespace tf2onnx {
namespace {

// Which small errors in a value could show in a result.
struct Exposure {
  // A step past a bound, which a root or an arc cosine turns into NaN.
  bool range = true;
  // Lost digits of a tiny probability.
  bool tail = true;
  // The same of an activation or a gate, of which some in a wide layer are not tiny.
  bool gate_tail = true;
};
constexpr Exposure kHidden = {false, false, false};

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

class Exposures {
 public:
  explicit Exposures(const Graph& graph) {
    for (const Node& node : std::views::reverse(graph.nodes())) {
      Exposure all = kHidden;
      for (const Value* output : node.outputs()) {
        for (const Use& use : output->uses()) {
          const Exposure one = Through(use);
          all = {all.range || one.range, all.tail || one.tail, all.gate_tail || one.gate_tail};
        }
      }
      of_results_[&node] = all;
    }
  }

  // Whatever reads the graph's own results may show anything.
  Exposure Of(const Node& node) const {
    const auto found = of_results_.find(&node);
    return found != of_results_.end() ? found->second : Exposure();
  }

 private:
  Exposure Through(const Use& use) const {
    const Node& reader = *use.node;
    // These turn an absolute error into a relative one, or don't read the elements.
    if (IsOneOf(reader.op, {"Exp", "HardSigmoid", "IsNaN", "LogSoftmax", "Shape", "Sigmoid", "Size",
                            "Softmax", "Softplus"})) {
      return kHidden;
    }
    const Exposure below = Of(reader);
    if (IsLayer(reader)) return {false, below.tail, below.gate_tail && !SumsManyInputs(reader)};
    if (AveragesWideRows(reader)) {
      const bool is_norm = reader.op == "LayerNormalization";
      return {below.range && !is_norm, below.tail || is_norm, is_norm && below.gate_tail};
    }
    if (AddsLargeConstant(reader)) return {below.range, false, false};
    const bool is_dividend = reader.op == "Div" && use.index == 0;
    // Its constant exponent is 2 or 3 in a variance or a Gelu.
    const bool is_raised = reader.op == "Pow" && ConstantScalar(reader.input(1)) >= 2;
    const bool widens = reader.op == "Cast" && IsFloat(reader.output()->dtype());
    return IsGentle(reader) || is_dividend || is_raised || widens ? below : Exposure();
  }

  absl::flat_hash_map<const Node*, Exposure> of_results_;
};

bool IsGate(const Node& node) {
  return node.op == "Gelu" || std::ranges::all_of(node.output()->uses(), [](const Use& use) {
           return use.node->op == "Mul" && !MatchConstantOperand(*use.node);
         });
}

Value* PreciseSigmoid(Builder& b, Value* x) {
  Value* odds_against = b.Op("Exp", {b.Op("Neg", {InWorkingPrecision(b, x)})});
  return b.Cast(b.Op("Reciprocal", {b.Add(odds_against, 1)}), x->dtype());
}

Value* PreciseGelu(Builder& b, Value* x) {
  return b.Mul(b.Mul(x, 0.5), PreciseErfc(b, b.Mul(x, -1 / std::numbers::sqrt2)));
}

// 1 - erf(x) or 1 + erf(x)
Value* AsErfc(Builder& b, const Node& node) {
  const std::optional<ScalarOperand> one = MatchScalarOperand(&node);
  if (!one || one->number != 1 || (node.op == "Sub" && !one->number_is_first)) return nullptr;
  const Node* erf = ErfBehind(one->variable);
  if (erf == nullptr) return nullptr;
  return PreciseErfc(b, node.op == "Sub" ? erf->input(0) : b.Op("Neg", {erf->input(0)}));
}

Value* WithTail(Builder& b, const Node& node, const Exposure& exposure) {
  const DType dtype = node.output()->dtype();
  // float16 itself ends at 6e-8. In float64 any lost digit shows.
  const bool shows = IsGate(node) ? exposure.gate_tail : exposure.tail;
  if (dtype == DType::kFloat16 || !(shows || dtype == DType::kFloat64)) return nullptr;
  if (node.op == "Sigmoid") return PreciseSigmoid(b, node.input(0));
  if (node.op != "Gelu") return AsErfc(b, node);
  const bool is_exact = node.attributes.GetOr<std::string>("approximate", "none") == "none";
  return is_exact ? PreciseGelu(b, node.input(0)) : nullptr;
}

}  // namespace

void KeepTailsAndRanges(Graph& graph) {
  const Exposures exposures(graph);
  RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (!IsOneOf(node.op, {"Add", "Gelu", "Sigmoid", "Sub", "Tanh"}) ||
        !IsFloat(node.output()->dtype())) {
      return Values{};
    }
    const Exposure exposure = exposures.Of(node);
    if (node.op != "Tanh") return OneOrNone(WithTail(b, node, exposure));
    if (!exposure.range || node.output()->dtype() == DType::kFloat64) return Values{};
    return Values{b.Clip(b.Op("Tanh", node.inputs()), -1, 1)};
  });
}

}  // namespace tf2onnx
