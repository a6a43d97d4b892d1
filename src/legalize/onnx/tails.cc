#include <algorithm>
#include <numbers>
#include <span>

#include "ir/match.h"
#include "legalize/onnx/exposures.h"
#include "legalize/onnx/passes.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {
namespace {

Value* PreciseSigmoid(Builder& b, Value* x) {
  Value* odds_against = b.Op("Exp", {b.Op("Neg", {InWorkingPrecision(b, x)})});
  return b.Cast(b.Op("Reciprocal", {b.Add(odds_against, 1)}), x->dtype());
}

Value* PreciseGelu(Builder& b, Value* x) {
  return b.Mul(b.Mul(x, 0.5), PreciseErfc(b, b.Mul(x, -1 / std::numbers::sqrt2)));
}

// Rewrites 1 - erf(x) or 1 + erf(x) with a precise erfc. Null for any other node.
Value* AsErfc(Builder& b, const Node& node) {
  const std::optional<ScalarOperand> one = MatchScalarOperand(&node);
  if (!one || one->number != 1 || (node.op == "Sub" && !one->number_is_first)) return nullptr;
  const Node* erf = ErfBehind(one->variable);
  if (erf == nullptr) return nullptr;
  return PreciseErfc(b, node.op == "Sub" ? erf->input(0) : b.Op("Neg", {erf->input(0)}));
}

bool ShowsFastOp(const Node& node, const Exposures& exposures) {
  const Exposure exposure = exposures.Of(node);
  const DType dtype = node.output()->dtype();
  // float64 always needs the precise form. float16 activations never do, as its smallest value,
  // 6e-8, is about the size of the error.
  if (dtype == DType::kFloat64) return true;
  if (exposures.GatesActivations(node)) return exposure.gate_tail && dtype != DType::kFloat16;
  // The runtime's Sigmoid can also exceed 1.
  return exposure.tail || (node.op == "Sigmoid" && exposure.range);
}

Value* WithTail(Builder& b, const Node& node) {
  if (node.op == "Sigmoid") return PreciseSigmoid(b, node.input(0));
  if (node.op != "Gelu") return AsErfc(b, node);
  const bool is_exact = node.attributes.GetOr<std::string>("approximate", "none") == "none";
  return is_exact ? PreciseGelu(b, node.input(0)) : nullptr;
}

// Clips the hidden state to its true range: 1 for an LSTM, and for a GRU the larger of 1 and its
// initial state.
Values WithBoundedState(Builder& b, const Node& layer) {
  const auto is_bounded = [](const std::string& name) {
    return IsOneOf(name, {"HardSigmoid", "Sigmoid", "Tanh"});
  };
  if (!std::ranges::all_of(layer.attributes.Get<std::vector<std::string>>("activations"),
                           is_bounded)) {
    return {};
  }
  Values results = b.MultiOp(layer.op, layer.inputs(), layer.attributes, layer.output_count());
  Value* bound = b.Scalar(layer.output()->dtype(), 1);
  constexpr int64_t kFirstState = 5;
  if (Value* first = layer.optional_input(kFirstState); first != nullptr && layer.op == "GRU") {
    bound = b.Max(b.Reduce("ReduceMax", b.Op("Abs", {first}), {0, 1, 2}, false), bound);
  }
  for (Value*& hidden : std::span(results).first(2)) {
    hidden = b.Max(b.Min(hidden, bound), b.Op("Neg", {bound}));
  }
  return results;
}

}  // namespace

bool KeepTailsAndRanges(Graph& graph) {
  const Exposures exposures(graph);
  return RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (IsOneOf(node.op, {"GRU", "LSTM"}) && exposures.Of(node).domain)
      return WithBoundedState(b, node);
    if (!IsOneOf(node.op, {"Add", "Gelu", "Sigmoid", "Sub", "Tanh"}) ||
        !IsFloat(node.output()->dtype())) {
      return Values{};
    }
    if (node.op != "Tanh")
      return ShowsFastOp(node, exposures) ? OneOrNone(WithTail(b, node)) : Values{};
    if (!exposures.Of(node).range || node.output()->dtype() == DType::kFloat64) return Values{};
    return Values{b.Clip(b.Op("Tanh", node.inputs()), -1, 1)};
  });
}

}  // namespace tf2onnx
