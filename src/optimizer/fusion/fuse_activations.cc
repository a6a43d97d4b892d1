#include <cmath>

#include "ir/pattern.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/bounds.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/fusion/rectifiers.h"

namespace tf2onnx {
namespace {

// Two bounds in a row become one Clip, and max(x, 0) becomes a Relu.
Value* AsClip(Builder& b, const Node& node, WhyNot& why_not) {
  const std::optional<Bounded> both = MatchBoundedTwice(node.output());
  if (!both) {
    Value* x = node.op != "Relu" ? Rectified(node.output()) : nullptr;
    return x != nullptr ? b.Op("Relu", {x}) : nullptr;
  }
  const auto [x, low, high] = *both;
  if (low > high) return why_not("the lower bound ", low, " is above the upper bound ", high);
  return std::isfinite(high - low) ? b.Clip(x, low, high) : nullptr;
}

// coefficient * clip(slope * x + offset, 0, 1 / coefficient)
Value* FromRamp(Builder& b, double coefficient, const Value* gate, WhyNot& why_not) {
  const std::optional<Bounded> ramp = MatchHardSigmoid(gate, coefficient, Tolerance(gate->dtype()));
  if (!ramp) return nullptr;
  Value* x = BelowScalarArithmetic(ramp->x);
  const std::optional<Cubic> line = AsCubicIn(ramp->x, x);
  if (!line || (*line)[0] == 0) return nullptr;

  const double beta = (*line)[0] / ramp->high;
  const auto alpha = static_cast<float>((*line)[1] / ramp->high);
  if (!IsAbout(beta, 0.5, x->dtype()))
    return why_not("the hard sigmoid of 0 is ", beta, ", not 0.5");
  if (!std::isnormal(alpha)) return why_not("the hard sigmoid's slope is ", alpha);
  return b.Op("HardSigmoid", {x}, {{"alpha", alpha}, {"beta", 0.5F}});
}

// A hard sigmoid alone, or as one factor of a product, as in a hard swish.
Value* WithHardSigmoid(Builder& b, const Node& node, WhyNot& why_not) {
  if (node.op == "Clip") return FromRamp(b, 1, node.output(), why_not);
  if (!IsOneOf(node.op, {"Mul", "Div"})) return nullptr;
  const Product product = AsProduct(node.output());
  for (const Value* factor : product.factors) {
    Value* gate = FromRamp(b, product.coefficient, factor, why_not);
    if (gate == nullptr) continue;
    Product rest = {1, product.factors, product.divisors};
    rest.Take(factor);
    return rest.ApplyTo(b, gate);
  }
  return nullptr;
}

Value* AsHardSigmoidOrRectifier(Builder& b, const Node& node, WhyNot& why_not) {
  Value* fused = WithHardSigmoid(b, node, why_not);
  return fused != nullptr ? fused : AsLeakyRectifier(b, node, why_not);
}

// x * HardSigmoid(x)
Value* AsHardSwish(Builder& b, const Node& node, WhyNot& why_not) {
  using namespace pattern;
  if (node.op != "Mul") return nullptr;
  for (const int side : {0, 1}) {
    Value* x = nullptr;
    const Node* gate = nullptr;
    const auto hard_sigmoid = OneUse(As(gate, Op("HardSigmoid", Any(x))));
    if (!hard_sigmoid(node.input(1 - side)) || x != node.input(side)) continue;
    const auto alpha = gate->attributes.Get<float>("alpha");
    if (IsAbout(alpha, 1.0 / 6, x->dtype())) return b.Op("HardSwish", {x});
    return why_not("the slope of the hard swish's gate is ", alpha, ", not 1/6");
  }
  return nullptr;
}

}  // namespace

bool FuseActivations(Graph& graph, int opset, const Log& log) {
  const auto run = [&](const Fusion& fusion) {
    return FuseNodes(
        graph, "fuse-activations", log, [&](Builder& b, const Node& node, WhyNot& why_not) {
          return node.output_count() == 1 && IsFusedType(node.output()) ? fusion(b, node, why_not)
                                                                        : nullptr;
        });
  };
  const bool clipped = run(AsClip);
  const bool fused = run(AsHardSigmoidOrRectifier);
  if (fused && opset >= 14) run(AsHardSwish);
  return clipped || fused;
}

}  // namespace tf2onnx
