#include <algorithm>
#include <cmath>

#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/fusion/rectifiers.h"

namespace tf2onnx {
namespace {

Value* AsClip(Builder& b, const Node& node) {
  const std::optional<Bounded> outer = MatchBounded(node.output());
  if (!outer) return nullptr;
  const auto inner = outer->x->uses().size() == 1 ? MatchBounded(outer->x) : std::nullopt;
  if (!inner) {
    return node.op != "Relu" && Rectified(node.output()) ? b.Op("Relu", {outer->x}) : nullptr;
  }
  const double low = std::max(inner->low, outer->low);
  const double high = std::min(inner->high, outer->high);
  return low <= high && std::isfinite(high - low) ? b.Clip(inner->x, low, high) : nullptr;
}

// The same as coefficient * gate, if that is a HardSigmoid.
Value* AsHardSigmoid(Builder& b, double coefficient, const Value* gate) {
  const std::optional<Bounded> bounded = MatchBounded(gate);
  if (!bounded || bounded->low != 0 || !IsAbout(coefficient * bounded->high, 1, gate->dtype()) ||
      bounded->x->uses().size() != 1) {
    return nullptr;
  }
  Value* x = BelowScalarArithmetic(bounded->x);
  const std::optional<Cubic> line = AsCubicIn(bounded->x, x);
  if (!line || !IsAbout((*line)[0] / bounded->high, 0.5, x->dtype())) return nullptr;
  const auto alpha = static_cast<float>((*line)[1] / bounded->high);
  if (!std::isnormal(alpha)) return nullptr;
  return b.Op("HardSigmoid", {x}, {{"alpha", alpha}, {"beta", 0.5F}});
}

// Also where the HardSigmoid gates something, as in a hard swish.
Value* WithHardSigmoid(Builder& b, const Node& node) {
  if (node.op == "Clip") return AsHardSigmoid(b, 1, node.output());
  if (!IsOneOf(node.op, {"Mul", "Div"})) return nullptr;
  const Product product = AsProduct(node.output());
  for (const Value* factor : product.factors) {
    Value* gate = AsHardSigmoid(b, product.coefficient, factor);
    if (gate == nullptr) continue;
    Product rest = {1, product.factors, product.divisors};
    rest.Take(factor);
    return rest.ApplyTo(b, gate);
  }
  return nullptr;
}

Value* AsHardSwish(Builder& b, const Node& node) {
  if (node.op != "Mul") return nullptr;
  for (const int side : {0, 1}) {
    Value* x = node.input(side);
    const Node* gate = MadeOnlyForOneUserBy(node.input(1 - side), "HardSigmoid");
    if (gate != nullptr && gate->input(0) == x &&
        IsAbout(gate->attributes.Get<float>("alpha"), 1.0 / 6, x->dtype())) {
      return b.Op("HardSwish", {x});
    }
  }
  return nullptr;
}

bool Rewrite(Graph& graph, std::initializer_list<Value* (*)(Builder&, const Node&)> rules) {
  return RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (node.output_count() != 1 || !IsFusedType(node.output())) return Values{};
    for (const auto rule : rules) {
      if (Value* fused = rule(b, node)) return Values{fused};
    }
    return Values{};
  });
}

}  // namespace

bool FuseActivations(Graph& graph, int opset) {
  const bool clipped = Rewrite(graph, {AsClip});
  const bool fused = Rewrite(graph, {WithHardSigmoid, AsLeakyRectifier});
  if (fused && opset >= 14) Rewrite(graph, {AsHardSwish});
  return clipped || fused;
}

}  // namespace tf2onnx
